// A block's work: a tile of one sequence's query rows for one KV head, and one split of the keys.
//
// The rows of a sequence are its queries, each with all the query heads of the KV head. So decoding reads a
// key once for all those heads, and a causal tile spans fewer positions.
#pragma once

#include <tilecast/arch/arch.hpp>
#include <tilecast/ops/attention/arguments.hpp>

namespace tilecast {

/// A row of Q, and of the output.
struct QueryRow {
    int batch, token, head;
};

struct QueryTile {
    int sequence;              ///< -1 for tokens that cu_seqlens_q gives to none, which see no key
    int first_token, queries;  ///< the sequence's
    int first_row, rows;       ///< the tile's. A block without work has no rows.
    int kv_head, split;

    /// Which of the sequence's queries a row of the tile belongs to. Rows past the last repeat it.
    TILECAST_DEVICE int query(const AttentionArguments& arguments, int row) const {
        return arguments.group.quotient(first_row + smaller(row, rows - 1));
    }

    TILECAST_DEVICE QueryRow row(const AttentionArguments& arguments, int row) const {
        const int in_group = arguments.group.remainder(first_row + smaller(row, rows - 1));
        return {arguments.sequences.cu_seqlens_q != nullptr ? 0 : sequence,
                first_token + query(arguments, row),
                kv_head * static_cast<int>(arguments.group.value) + in_group};
    }
};

/// An element of one of the arrays of Sequences, clamped to the range from 0 to `most`.
TILECAST_DEVICE int load_clamped(const int32_t* element, int most) {
    return smaller(larger(arch::load_uniform(element), 0), most);
}

/// Numbers the blocks' work. Neighbouring blocks take different streams, so that on a GPU of several chiplets
/// each L2 cache holds few heads. A section's last rows come first, as causal ones take longest. Every other
/// section runs the other way, so that neighbouring works always take about as long.
template <int TileRows>
class AttentionSchedule {
public:
    static TILECAST_DEVICE QueryTile find(const AttentionArguments& arguments, unsigned work) {
        const AttentionTiling& tiling = arguments.tiling;
        const unsigned of_stream = tiling.section_streams.quotient(work);
        const unsigned of_split = arguments.splits.quotient(of_stream);
        const unsigned section = tiling.stream_tiles.quotient(of_split);
        const unsigned nth = tiling.stream_tiles.remainder(of_split);
        const unsigned stream =
            section * tiling.section_streams.value + tiling.section_streams.remainder(work);
        const auto tile = static_cast<int>(
            (tiling.sections - section) % 2 != 0 ? tiling.stream_tiles.value - 1 - nth : nth);
        QueryTile found = arguments.sequences.cu_seqlens_q != nullptr ? in_packed(arguments, tile)
                                                                      : in_batch(arguments, stream, tile);
        found.rows =
            smaller(found.queries * static_cast<int>(arguments.group.value) - found.first_row, TileRows);
        found.kv_head = arguments.kv_heads.remainder(stream);
        found.split = arguments.splits.remainder(of_stream);
        return found;
    }

private:
    static TILECAST_DEVICE QueryTile in_batch(const AttentionArguments& arguments, unsigned stream,
                                              int tile) {
        QueryTile found{};
        found.sequence = arguments.kv_heads.quotient(stream);
        found.queries = arguments.sequences.queries;
        found.first_row = tile * TileRows;
        return found;
    }

    /// cu_seqlens_q cuts the tokens into segments: those before its first offset, each sequence's, and those
    /// after its last. Segment s starts at tile s + (the rows before it) / TileRows. That leaves each enough
    /// tiles and at most one spare, and lets a binary search stand in for a prefix sum of the lengths.
    static TILECAST_DEVICE QueryTile in_packed(const AttentionArguments& arguments, int tile) {
        const Sequences& sequences = arguments.sequences;
        const auto first_tile = [&](int segment, int token) TILECAST_INLINE {
            return segment + static_cast<int>(token * arguments.group.value / TileRows);
        };
        int segment = 0, later = sequences.count + 2, begin = 0, end = sequences.queries;
        while (later - segment > 1) {
            const int middle = segment + (later - segment) / 2;
            const int token = load_clamped(sequences.cu_seqlens_q + middle - 1, sequences.queries);
            const bool has_begun = first_tile(middle, token) <= tile;
            segment = has_begun ? middle : segment;
            begin = has_begun ? token : begin;
            later = has_begun ? later : middle;
            end = has_begun ? end : token;
        }
        QueryTile found{};
        found.sequence = segment <= sequences.count ? segment - 1 : -1;
        found.first_token = begin;
        found.queries = larger(end - begin, 0);
        found.first_row = (tile - first_tile(segment, begin)) * TileRows;
        return found;
    }
};

/// A sequence's keys are `count` tokens from `first_token` on, in its pages or else at `batch` of K and V.
struct SequenceKeys {
    int batch, first_token, count;

    static TILECAST_DEVICE SequenceKeys of(const Sequences& sequences, int sequence) {
        if (sequence < 0 || sequences.keys == 0) return {};
        SequenceKeys keys{sequence, 0, sequences.keys};
        if (sequences.cu_seqlens_k != nullptr) {
            // With pages, only the offsets' difference counts.
            const bool is_paged = sequences.block_table != nullptr;
            const int most = is_paged ? INT32_MAX : sequences.keys;
            const int begin = load_clamped(sequences.cu_seqlens_k + sequence, most);
            const int end = load_clamped(sequences.cu_seqlens_k + sequence + 1, most);
            keys = {0, is_paged ? 0 : begin, smaller(larger(end - begin, 0), sequences.keys)};
        }
        if (sequences.seqused_k != nullptr)
            keys.count = load_clamped(sequences.seqused_k + sequence, keys.count);
        if (sequences.cache_leftpad != nullptr) {
            const int padding = load_clamped(sequences.cache_leftpad + sequence, keys.count);
            keys.first_token += padding;
            keys.count -= padding;
        }
        if (sequences.cache_batch_idx != nullptr)
            keys.batch = load_clamped(sequences.cache_batch_idx + sequence, sequences.cache_size - 1);
        return keys;
    }
};

/// Some of a sequence's keys, from `begin` to before `end`.
struct KeyRange {
    int begin, end;

    TILECAST_DEVICE bool is_empty() const { return begin >= end; }
    TILECAST_DEVICE bool covers(int first, int count) const { return first >= begin && first + count <= end; }

    /// All splits but the last that has keys get the same number of whole tiles.
    template <int TileKeys>
    TILECAST_DEVICE KeyRange split(Divisor splits, int index) const {
        if (is_empty()) return *this;
        const unsigned tiles = ceil_div<unsigned>(end - begin, TileKeys);
        const int each = static_cast<int>(splits.quotient(tiles + splits.value - 1)) * TileKeys;
        return {begin + index * each, smaller(begin + (index + 1) * each, end)};
    }
};

}  // namespace tilecast
