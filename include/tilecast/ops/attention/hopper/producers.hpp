// The producer warps of Hopper's attention kernel: one finds the works and loads Q, one loads K, and one V.
#pragma once

#include <tilecast/ops/attention/hopper/rings.hpp>
#include <tilecast/tile/row_gather.hpp>

namespace tilecast {

/// For the whole warp, before TMA fills the ring's stage.
template <class Ring>
TILECAST_DEVICE void await_boxes(const Ring& ring) {
    ring.wait_until_empty();
    ring.full().arrive_expect_tx(decltype(ring.stage())::bytes / arch::wave_size);
}

/// For one lane. It loads each panel's box to the stage, from row `first` on.
template <class Ring>
TILECAST_DEVICE void load_box(const Ring& ring, int first, const TensorMap& map, int batch, int token,
                              int head) {
    using Tile = decltype(ring.stage());
    TILECAST_UNROLL
    for (int panel = 0; panel < Tile::panels; ++panel) {
        arch::tma_load(ring.stage().base + panel * Tile::panel_bytes + first * Tile::line_bytes, map, batch,
                       token, head, panel * Tile::panel_width, ring.full());
    }
}

template <int TileKeys>
TILECAST_DEVICE AttentionWork work_for(const TmaAttentionArguments& all, const QueryTile& queries) {
    const AttentionArguments& arguments = all.attention;
    const SequenceKeys keys = SequenceKeys::of(arguments.sequences, queries.sequence);
    const VisibleKeys visible = VisibleKeys::of(arguments, queries, keys.count);
    const bool has_maps = all.box_keys.value != 0;

    // No box may cross a page's end, so the tiles start where a box does.
    KeyRange range = visible.to_any;
    if (has_maps && arguments.sequences.block_table != nullptr && !range.is_empty())
        range.begin -= static_cast<int>(all.box_keys.remainder(keys.first_token + range.begin));
    range = range.split<TileKeys>(arguments.splits, queries.split);

    // Nor may it hold a key that no query sees, as a weight of 0 times NaN is NaN.
    KeyRange boxes =
        VisibleKeys::of(arguments.window, queries.queries, keys.count, 0, queries.queries - 1).to_any;
    if (!has_maps) boxes.end = 0;

    // A step reads V of the tile before its own.
    KeyRange interior{larger(visible.to_all.begin, boxes.begin + TileKeys),
                      smaller(smaller(visible.to_all.end, boxes.end), range.end - 1)};
    if (!arguments.logits.is_plain) interior.end = 0;
    return {queries, keys, visible, range, interior, boxes};
}

/// A tile that is not full is gathered, so that no other row's scores decide when the softmax renews its
/// maxima.
template <class Config, class Ring>
TILECAST_DEVICE void load_q(const TmaAttentionArguments& all, const QueryTile& queries, const Ring& ring) {
    const AttentionArguments& arguments = all.attention;
    if (all.has_q_map && queries.rows == Config::tile_rows) {
        const QueryRow first = queries.row(arguments, 0);
        await_boxes(ring);
        if (arch::elect_one()) load_box(ring, 0, all.q, first.batch, first.token, first.head);
        return;
    }
    gather_rows(ring, 0, queries.rows, arguments.head_size, [&](int index) TILECAST_INLINE {
        const QueryRow row = queries.row(arguments, index);
        return static_cast<const char*>(arguments.q.at(row.batch, row.token, row.head));
    });
    arch::end_copy_group();
    arch::wait_for_copies<0, 0>();
    Config::Instruction::fence_stores();
    ring.full().arrive();
}

/// Rounds go to and fro over the blocks, so that a block with a longer work in one has a shorter in the next.
template <class Config>
TILECAST_DEVICE void produce_queries(const TmaAttentionArguments& all, AttentionRings<Config> rings) {
    const AttentionArguments& arguments = all.attention;
    const AttentionRounds& rounds = all.rounds;
    auto works = rings.works();
    auto q = rings.q();
    const auto publish = [&](const AttentionWork& work) TILECAST_INLINE {
        works.wait_until_empty();
        if (lane_id() == 0) works.stage().write(work);
        works.full().arrive();
        works.advance();
    };

    int round = 0;
    for (unsigned generation = rounds.units.quotient(arch::block_id()); generation > 0; --generation)
        round = rounds.end_of_generation(round);
    const unsigned unit = rounds.units.remainder(arch::block_id()), units = rounds.units.value;
    arch::grid_dependency_wait();
    TILECAST_NO_UNROLL
    for (const int end = rounds.end_of_generation(round); round < end; ++round) {
        const bool is_forward = (rounds.rounds - round) % 2 != 0;
        const unsigned index = round * units + (is_forward ? unit : units - 1 - unit);
        if (index >= static_cast<unsigned>(rounds.works)) break;
        const QueryTile queries = AttentionSchedule<Config::tile_rows>::find(arguments, index);
        if (queries.rows <= 0) continue;
        publish(work_for<Config::tile_keys>(all, queries));

        load_q<Config>(all, queries, q);
        q.advance();
    }
    publish({});
}

/// Loads the tiles of K, or of V. Those that TMA cannot take are gathered, and the consumers fence them.
template <class Config, class Ring>
class KeyProducer {
public:
    TILECAST_DEVICE KeyProducer(const TmaAttentionArguments& all, Ring ring, const HeadTensor& tensor,
                                const TensorMap& map, int columns)
        : all_(all),
          sequences_(all.attention.sequences),
          ring_(ring),
          tensor_(tensor),
          map_(map),
          columns_(columns) {}

    template <class Works>
    TILECAST_DEVICE void run(Works works) {
        arch::grid_dependency_wait();
        TILECAST_NO_UNROLL
        while (true) {
            works.wait_until_full();
            const AttentionWork work = works.stage().read();
            works.template release<1, true>(works.index());
            works.advance();
            if (work.queries.rows <= 0) break;
            load(work);
        }
        // A warp must outlast its copies.
        arch::end_copy_group();
        arch::wait_for_copies<0, 0>();
    }

private:
    /// One head of a sequence. `batch` is its index along K's first axis, or its row of the block table.
    struct Source {
        int batch, head;
    };
    /// Along the tensor's axes.
    struct Place {
        int batch, token;
    };

    TILECAST_DEVICE void load(const AttentionWork& work) {
        const Source source{sequences_.block_table != nullptr ? work.queries.sequence : work.keys.batch,
                            work.queries.kv_head};
        const auto tokens = [&](KeyRange keys) TILECAST_INLINE {
            return KeyRange{work.keys.first_token + keys.begin, work.keys.first_token + keys.end};
        };
        const KeyRange boxes = tokens(work.boxes);
        KeyRange range = tokens(work.range);
        TILECAST_NO_UNROLL
        do {
            if (range.is_empty()) {
                ring_.wait_until_empty();
                ring_.full().arrive();
            } else if (boxes.covers(range.begin, Config::tile_keys)) {
                load_boxes(source, range.begin);
            } else {
                gather(
                    source, range.begin,
                    {larger(range.begin, boxes.begin), smaller(range.begin + Config::tile_keys, range.end)});
            }
            ring_.advance();
            range.begin += Config::tile_keys;
        } while (!range.is_empty());
    }

    TILECAST_DEVICE Place locate(Source source, int token) const {
        if (sequences_.block_table == nullptr) return {source.batch, token};
        const int32_t* const pages = sequences_.block_table + source.batch * sequences_.block_table_stride;
        const auto page = arch::load_global<unsigned>(pages + sequences_.page_size.quotient(token));
        return {static_cast<int>(smaller<unsigned>(page, sequences_.cache_size - 1)),
                static_cast<int>(sequences_.page_size.remainder(token))};
    }

    /// Each lane looks up one box's page.
    TILECAST_DEVICE void load_boxes(Source source, int token) {
        const int box_keys = static_cast<int>(all_.box_keys.value);
        const Place own = locate(source, token + smaller(lane_id() * box_keys, Config::tile_keys - box_keys));
        await_boxes(ring_);
        TILECAST_NO_UNROLL
        for (int box = 0, first = 0; first < Config::tile_keys; ++box, first += box_keys) {
            const Place place{arch::shuffle(own.batch, box), arch::shuffle(own.token, box)};
            if (arch::elect_one()) load_box(ring_, first, map_, place.batch, place.token, source.head);
        }
    }

    /// The tile that starts at `token`, with zeros for all but the tokens in `wanted`.
    TILECAST_DEVICE void gather(Source source, int token, KeyRange wanted) {
        gather_rows(ring_, wanted.begin - token, wanted.end - token, columns_, [&](int key) TILECAST_INLINE {
            const Place place = locate(source, token + key);
            return static_cast<const char*>(tensor_.at(place.batch, place.token, source.head));
        });
        ring_.full().arrive_after_own_copies();
    }

    const TmaAttentionArguments& all_;
    const Sequences& sequences_;
    Ring ring_;
    const HeadTensor& tensor_;
    const TensorMap& map_;
    int columns_;
};

}  // namespace tilecast
