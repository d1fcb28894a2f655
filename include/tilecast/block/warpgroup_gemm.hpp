// The block GEMM on Hopper's warpgroups, which multiply straight from shared memory.
#pragma once

#include <tilecast/tile/distribution.hpp>
#include <tilecast/tile/panel_tile.hpp>

namespace tilecast {

/// One step of K: the tile of A, and then that of B.
template <class Config>
struct PanelStage {
    using TileA = PanelTile<typename Config::A, Config::block_tile.m, Config::block_tile.k, Config::a_major>;
    using TileB = PanelTile<typename Config::B, Config::block_tile.n, Config::block_tile.k, Config::b_major>;
    static constexpr int bytes = TileA::bytes + TileB::bytes;
};

/// The instruction has a fixed height and a free width. Normally the height runs along M. A `swapped`
/// instance lays it along N and computes C's transpose, so that a small M wastes no work.
template <class Config>
class WarpgroupGemm {
    using TileA = typename PanelStage<Config>::TileA;
    using TileB = typename PanelStage<Config>::TileB;

public:
    using Instruction = typename Config::Instruction;
    static constexpr int warpgroups = Config::warps.m * Config::warps.n;
    static constexpr int threads = warpgroups * arch::warpgroup_size;
    static constexpr bool swapped = Config::warp_tile.m != Instruction::height;
    static constexpr int group_rows = Config::block_tile.m / Config::warps.m;
    static constexpr int group_columns = Config::block_tile.n / Config::warps.n;
    /// Instructions that a warpgroup stacks along their height.
    static constexpr int stack = (swapped ? group_columns : group_rows) / Instruction::height;

    struct Position {
        int row, column;
    };

    typename Instruction::Sums sums[stack];

    /// `first_stage` is the address from which multiply() counts its offset.
    TILECAST_DEVICE explicit WarpgroupGemm(unsigned first_stage) {
        const int warp = warp_id(), group = warp / arch::warpgroup_warps;
        const int row = group / Config::warps.n * group_rows,
                  column = group % Config::warps.n * group_columns;
        const int down = warp % arch::warpgroup_warps * Instruction::warp_height;
        corner_ = {row + (swapped ? 0 : down), column + (swapped ? down : 0)};
        a_ = Instruction::describe(first_stage + TileA::offset(row, 0), TileA::panel_bytes);
        b_ = Instruction::describe(first_stage + TileA::bytes + TileB::offset(column, 0), TileB::panel_bytes);
    }

    /// Starts one step's multiplies. Unless they `accumulate`, they overwrite the sums.
    TILECAST_DEVICE void multiply(unsigned stage_offset, bool accumulate) {
        constexpr Major tall = swapped ? TileB::major : TileA::major,
                        wide = swapped ? TileA::major : TileB::major;
        const uint64_t stage_a = Instruction::advance(a_, stage_offset),
                       stage_b = Instruction::advance(b_, stage_offset);
        hold_sums();
        arch::begin_multiplies();
        TILECAST_UNROLL
        for (int k = 0; k < Config::block_tile.k; k += Instruction::depth) {
            TILECAST_UNROLL
            for (int i = 0; i < stack; ++i) {
                const int down = i * Instruction::height;
                const uint64_t a = Instruction::advance(stage_a, TileA::offset(swapped ? 0 : down, k));
                const uint64_t b = Instruction::advance(stage_b, TileB::offset(swapped ? down : 0, k));
                Instruction::template multiply<tall, wide>(sums[i], swapped ? b : a, swapped ? a : b,
                                                           accumulate || k > 0);
            }
        }
        arch::commit_multiplies();
    }

    /// Waits until the sums may be read.
    TILECAST_DEVICE void finish() {
        arch::wait_for_multiplies<0>();
        hold_sums();
    }

    /// The place in the block tile that lies `down` and `across` from this warp's corner of sums[i].
    TILECAST_DEVICE Position position(int i, int down, int across) const {
        down += i * Instruction::height;
        return {corner_.row + (swapped ? across : down), corner_.column + (swapped ? down : across)};
    }

    /// Calls `store(position, run)` for each of the lane's runs of neighbouring columns.
    template <class Store>
    TILECAST_DEVICE void for_each_run(Store store) const {
        constexpr int length = swapped ? 1 : 2;
        const int lane = arch::fresh_lane_id();
        TILECAST_UNROLL
        for (int i = 0; i < stack; ++i) {
            TILECAST_UNROLL
            for (int value = 0; value < Instruction::values; value += length) {
                Floats<length> run;
                TILECAST_UNROLL
                for (int v = 0; v < length; ++v) run[v] = sums[i][value + v];
                store(position(i, Instruction::sum_row(lane, value), Instruction::sum_column(lane, value)),
                      run);
            }
        }
    }

private:
    TILECAST_DEVICE void hold_sums() {
        TILECAST_UNROLL
        for (int i = 0; i < stack; ++i) Instruction::hold(sums[i]);
    }

    Position corner_;
    uint64_t a_, b_;
};

}  // namespace tilecast
