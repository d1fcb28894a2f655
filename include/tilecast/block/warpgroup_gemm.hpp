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

    /// Whether the instruction's sums are added into `sums` at intervals, not kept there.
    static constexpr bool promotes = Instruction::promotion_depth > 0;
    /// That a lane needs for both.
    static constexpr int registers = (stack + (promotes ? 1 : 0)) * Instruction::values;

    // An instance for a column-major C is given C's transpose, and positions are in that.
    static constexpr Shape output_tile =
        Config::column_major_c ? Shape{Config::block_tile.n, Config::block_tile.m, 1} : Config::block_tile;
    /// Whether the instruction's height runs along the output's rows.
    static constexpr bool transposed = swapped != Config::column_major_c;
    using Run = Vector<typename Instruction::Sum, transposed ? 1 : 2>;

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
        corner_ = oriented((swapped ? column : row) + down, swapped ? row : column);
        a_ = Instruction::describe(first_stage + TileA::offset(row, 0), TileA::panel_bytes);
        b_ = Instruction::describe(first_stage + TileA::bytes + TileB::offset(column, 0), TileB::panel_bytes);
    }

    /// Starts one step's multiplies. Unless they `accumulate`, they overwrite the sums.
    TILECAST_DEVICE void multiply(unsigned stage_offset, bool accumulate) {
        static_assert(!promotes);
        hold_sums();
        arch::begin_multiplies();
        TILECAST_UNROLL
        for (int k = 0; k < Config::block_tile.k; k += Instruction::depth) {
            TILECAST_UNROLL
            for (int i = 0; i < stack; ++i) issue(sums[i], stage_offset, i, k, accumulate || k > 0);
        }
        arch::commit_multiplies();
    }

    /// Waits until the sums may be read.
    TILECAST_DEVICE void finish() {
        arch::wait_for_multiplies<0>();
        hold_sums();
    }

    TILECAST_DEVICE void clear() {
        TILECAST_UNROLL
        for (int i = 0; i < stack; ++i) sums[i] = {};
    }

    /// Adds one step's product to the sums, and calls `when_read()` as soon as the stage is free. While one
    /// warpgroup adds, the other has the matrix unit.
    template <class WhenRead>
    TILECAST_DEVICE void multiply_and_promote(unsigned stage_offset, WhenRead when_read) {
        constexpr int depth = Instruction::promotion_depth, rounds = Config::block_tile.k / depth * stack;
        TILECAST_UNROLL
        for (int round = 0; round < rounds; ++round) {
            const int i = round % stack, first = round / stack * depth;
            Instruction::hold(fresh_);
            arch::begin_multiplies();
            TILECAST_UNROLL
            for (int k = 0; k < depth; k += Instruction::depth)
                issue(fresh_, stage_offset, i, first + k, k > 0);
            arch::commit_multiplies();
            arch::wait_for_multiplies<0>();
            Instruction::hold(fresh_);
            if (round == rounds - 1) when_read();
            TILECAST_UNROLL
            for (int value = 0; value < Instruction::values; ++value) sums[i][value] += fresh_[value];
        }
    }

    /// The place in the output tile that lies `down` and `across` from this warp's corner of sums[i].
    TILECAST_DEVICE Position position(int i, int down, int across) const {
        const Position offset = oriented(i * Instruction::height + down, across);
        return {corner_.row + offset.row, corner_.column + offset.column};
    }

    /// Calls `store(position, run)` for each of the lane's runs of neighbouring columns.
    template <class Store>
    TILECAST_DEVICE void for_each_run(Store store) const {
        constexpr int length = sizeof(Run) / sum_bytes;
        const int lane = arch::fresh_lane_id();
        TILECAST_UNROLL
        for (int i = 0; i < stack; ++i) {
            TILECAST_UNROLL
            for (int value = 0; value < Instruction::values; value += length) {
                Run run;
                TILECAST_UNROLL
                for (int v = 0; v < length; ++v) run[v] = sums[i][value + v];
                store(position(i, Instruction::sum_row(lane, value), Instruction::sum_column(lane, value)),
                      run);
            }
        }
    }

private:
    static TILECAST_DEVICE Position oriented(int down, int across) {
        return transposed ? Position{across, down} : Position{down, across};
    }

    /// One instruction: the i-th of the stack, at depth k of the stage.
    TILECAST_DEVICE void issue(typename Instruction::Sums& into, unsigned stage_offset, int i, int k,
                               bool accumulate) const {
        constexpr Major tall = swapped ? TileB::major : TileA::major,
                        wide = swapped ? TileA::major : TileB::major;
        const int down = i * Instruction::height;
        const uint64_t a = Instruction::advance(Instruction::advance(a_, stage_offset),
                                                TileA::offset(swapped ? 0 : down, k));
        const uint64_t b = Instruction::advance(Instruction::advance(b_, stage_offset),
                                                TileB::offset(swapped ? down : 0, k));
        Instruction::template multiply<tall, wide>(into, swapped ? b : a, swapped ? a : b, accumulate);
    }

    TILECAST_DEVICE void hold_sums() {
        TILECAST_UNROLL
        for (int i = 0; i < stack; ++i) Instruction::hold(sums[i]);
    }

    typename Instruction::Sums fresh_;
    Position corner_;
    uint64_t a_, b_;
};

}  // namespace tilecast
