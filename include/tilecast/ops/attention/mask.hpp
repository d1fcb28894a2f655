// Which keys each query sees. A causal mask is a window with nothing to its right.
#pragma once

#include <tilecast/ops/attention/schedule.hpp>
#include <tilecast/tile/accumulator_tile.hpp>

namespace tilecast {

inline constexpr float minus_infinity = -__builtin_huge_valf();

/// `Scores` is a warp's AccumulatorTile, which spans a tile of keys.
template <class Scores>
class AttentionMask {
public:
    static constexpr int tile_keys = Scores::across * Scores::Instruction::shape.n;

    /// `first_row` is the warp's, and the sequence has so many `keys`.
    TILECAST_DEVICE AttentionMask(const AttentionArguments& arguments, const QueryTile& queries, int keys,
                                  int first_row)
        : window_(arguments.window), positions_(first_row, 0) {
        const int offset = window_.is_top_left ? 0 : keys - queries.queries;
        TILECAST_UNROLL
        for (int at = 0; at < Positions::size; ++at)
            positions_.values[at] = queries.query(arguments, positions_.row(at)) + offset;
        const int first = queries.query(arguments, 0) + offset;
        const int last = queries.query(arguments, queries.rows - 1) + offset;
        seen_by_any_ = {larger(first - window_.left, 0), smaller(last + window_.right + 1, keys)};
        seen_by_all_ = {last - window_.left, smaller(first + window_.right + 1, keys)};
    }

    /// Each of these keys is seen by some row of the block's tile, and no other key is.
    TILECAST_DEVICE KeyRange visible_keys() const { return seen_by_any_; }

    /// Where among the keys the query of this lane's row is. `at` is as in AccumulatorTile::map_row.
    TILECAST_DEVICE int position(int at) const { return positions_.values[at]; }

    /// Hides the scores of the tile that starts at `first_key`. Only a tile on an edge needs any work.
    TILECAST_DEVICE void apply(Scores& scores, int first_key) const {
        if (first_key >= seen_by_all_.begin && first_key + tile_keys <= seen_by_all_.end) return;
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
