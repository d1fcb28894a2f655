// The group scales of one of Hopper's stages, in shared memory. The spare warps of the producer's warpgroup
// take turns to load them, and unlike TMA take any strides.
#pragma once

#include <tilecast/core/work.hpp>
#include <tilecast/ops/gemm/weights/register_operand.hpp>
#include <tilecast/tile/distribution.hpp>

namespace tilecast {

struct NoStageScales {
    static constexpr int bytes = 0, loader_registers = 0;

    unsigned base;

    struct Loader {
        TILECAST_DEVICE Loader(const GemmOperand& /*b*/, const Work& /*work*/) {}
        TILECAST_DEVICE void prefetch(int /*k*/) const {}
        template <class AwaitStage>
        TILECAST_DEVICE void fill(NoStageScales /*table*/, int /*k*/, AwaitStage /*await_stage*/) const {}
    };
};

/// For each span of K that the WeightOperand's terms cover, those of each row of B.
template <class Config>
struct StageGroupScales {
    using Weights = WeightOperand<Config>;
    using Scale = GroupScale<typename Config::B>;
    using Loaded = typename Weights::Loaded;
    using Terms = typename Weights::Terms;
    static constexpr int rows = Config::block_tile.n, depth = scale_depth<Config> * Weights::groups;
    static constexpr int entries = ceil_div(Config::block_tile.k, depth) * rows;
    static constexpr int bytes = entries * sizeof(Terms);
    /// A lane has the scales of eight passes in flight, or sixteen pairs, and needs more for a loop around
    /// them.
    static constexpr int loader_registers = entries > 8 * arch::wave_size ? 72 : 56;

    unsigned base;

    TILECAST_DEVICE Terms read(int k, int row) const {
        return arch::load_shared<Terms>(base + (k / depth * rows + row) * sizeof(Terms));
    }

    /// A load holds up shared memory for each cache line that it touches. So lanes take several groups of
    /// each of a few rows, which is few lines in either order of the scales.
    class Loader {
    public:
        TILECAST_DEVICE Loader(const GemmOperand& b, const Work& work)
            : grid_(b.scales),
              first_row_(grid_.row_index(b.row_map()(work.column + own_row()))),
              pass_stride_(b.row_map()(pass_rows) * grid_.row_stride) {}

        /// Brings the start of what fill() will load to the L2 cache.
        TILECAST_DEVICE void prefetch(int k) const {
            for_each_pass(k + own_group() * depth, [&](int /*pass*/, unsigned index) {
                arch::prefetch_sector(grid_.data + index * Scale::bytes);
                if (grid_.zero_points != nullptr) arch::prefetch_sector(grid_.zero_points + index);
            });
        }

        /// It calls `await_stage()` before it writes, but after its first loads.
        template <class AwaitStage>
        TILECAST_DEVICE void fill(StageGroupScales table, int k, AwaitStage await_stage) const {
            TILECAST_NO_UNROLL
            for (int group = own_group(); group < groups; group += pass_groups) {
                Loaded loaded[passes];
                load(k + group * depth, loaded);
                if (group < pass_groups) await_stage();
                const unsigned own = table.base + (group * rows + own_row()) * sizeof(Terms);
                TILECAST_UNROLL
                for (int pass = 0; pass < passes; ++pass)
                    arch::store_shared(own + pass * pass_rows * sizeof(Terms),
                                       Weights::terms_of(loaded[pass]));
            }
        }

    private:
        static constexpr int groups = entries / rows;
        /// As many as leave a lane at most eight passes, or sixteen of pairs.
        static constexpr int most_groups = rows > 128 ? 1 : rows > 64 ? 2 : 4;
        static constexpr int pass_groups = power_of_two_in(groups, most_groups* Weights::groups);
        static constexpr int pass_rows = arch::wave_size / pass_groups, passes = rows / pass_rows;

        static TILECAST_DEVICE int own_row() { return lane_id() % pass_rows; }
        static TILECAST_DEVICE int own_group() { return lane_id() / pass_rows; }

        TILECAST_DEVICE void load(int k, Loaded (&loaded)[passes]) const {
            if constexpr (Weights::groups == 1) {
                for_each_pass(k, [&](int pass, unsigned index) { loaded[pass] = Scale::at(grid_, index); });
            } else if (grid_.has_pairs()) {
                for_each_pass(k, [&](int pass, unsigned index) {
                    loaded[pass] = arch::load_global<uint16_t>(grid_.data + (index & ~1U));
                });
            } else {
                const unsigned next = grid_.k_index(k + scale_depth<Config>) - grid_.k_index(k);
                for_each_pass(k, [&](int pass, unsigned index) {
                    loaded[pass] = Scale::at(grid_, index).byte | Scale::at(grid_, index + next).byte << 8;
                });
            }
        }

        /// With the index of the lane's scale at `k`. Rows past the edge repeat the last.
        template <class Each>
        TILECAST_DEVICE void for_each_pass(int k, Each each) const {
            const unsigned along = grid_.k_index(k), last = grid_.row_index(grid_.rows) + along;
            unsigned index = first_row_ + along;
            TILECAST_UNROLL
            for (int pass = 0; pass < passes; ++pass) {
                each(pass, index);
                index = smaller(index + pass_stride_, last);
            }
        }

        ScaleGrid grid_;
        unsigned first_row_, pass_stride_;
    };
};

template <class Config>
using StageScales = Either<has_group_scales<Config>, StageGroupScales<Config>, NoStageScales>;

}  // namespace tilecast
