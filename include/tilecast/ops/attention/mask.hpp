// Which keys each query sees. A causal mask is a window with nothing to its right.
#pragma once

#include <tilecast/ops/attention/schedule.hpp>
#include <tilecast/tile/accumulator_tile.hpp>

namespace tilecast {

inline constexpr float minus_infinity = -__builtin_huge_valf();

/// The keys that some of a run of queries see, and those that all of them see.
struct VisibleKeys {
    int offset;  ///< from a query's number to its position among the keys
    KeyRange to_any, to_all;

    /// For the queries from `first` to `last`, of a sequence with so many `queries` and `keys`.
    static TILECAST_DEVICE VisibleKeys of(AttentionWindow window, int queries, int keys, int first,
                                          int last) {
        const int offset = window.is_top_left ? 0 : keys - queries;
        return {offset,
                {larger(first + offset - window.left, 0), smaller(last + offset + window.right + 1, keys)},
                {larger(last + offset - window.left, 0), smaller(first + offset + window.right + 1, keys)}};
    }
    static TILECAST_DEVICE VisibleKeys of(const AttentionArguments& arguments, const QueryTile& tile,
                                          int keys) {
        return of(arguments.window, tile.queries, keys, tile.query(arguments, 0),
                  tile.query(arguments, tile.rows - 1));
    }
};

/// `Scores` is a warp's AccumulatorTile, which spans a tile of keys.
template <class Scores>
class AttentionMask {
public:
    static constexpr int tile_keys = Scores::across * Scores::Instruction::shape.n;

    /// `first_row` is the warp's.
    TILECAST_DEVICE AttentionMask(const AttentionArguments& arguments, const QueryTile& queries,
                                  const VisibleKeys& visible, int first_row)
        : window_(arguments.window),
          positions_(first_row, 0),
          seen_by_any_(visible.to_any),
          seen_by_all_(visible.to_all) {
        TILECAST_UNROLL
        for (int at = 0; at < Positions::size; ++at)
            positions_.values[at] = queries.query(arguments, positions_.row(at)) + visible.offset;
    }

    /// Where among the keys the query of this lane's row is. `at` is as in AccumulatorTile::map_row.
    TILECAST_DEVICE int position(int at) const { return positions_.values[at]; }

    /// Hides the scores of the tile that starts at `first_key`. Only a tile on an edge needs any work.
    TILECAST_DEVICE void apply(Scores& scores, int first_key) const {
        if (seen_by_all_.covers(first_key, tile_keys)) return;
        const int lane_key = first_key + scores.lane_column();
        TILECAST_UNROLL
        for (int at = 0; at < Positions::size; ++at) {
            const int lowest = larger(position(at) - window_.left, 0) - lane_key;
            const int highest = smaller(position(at) + window_.right, seen_by_any_.end - 1) - lane_key;
            // One unsigned comparison tests both ends.
            const unsigned width = larger(highest - lowest + 1, 0);
            scores.map_row(at, [&](float score, int further) TILECAST_INLINE {
                return static_cast<unsigned>(further - lowest) < width ? score : minus_infinity;
            });
        }
    }

private:
    using Positions = RowVector<typename Scores::Instruction, Scores::down, int>;

    AttentionWindow window_;
    Positions positions_;
    KeyRange seen_by_any_, seen_by_all_;
};

}  // namespace tilecast
