// The block GEMM of Hopper's warpgroups, which multiply straight from shared memory with wgmma.
#pragma once

#include <tilecast/block/operand_stage.hpp>
#include <tilecast/tile/accumulator_tile.hpp>
#include <tilecast/tile/panel_tile.hpp>

namespace tilecast {

/// How warpgroups divide a block tile. wgmma has an M of 64 and a free N. A `swapped` Config passes it B as
/// the first operand, and so computes the transposed product, in which a small M wastes no work.
template <class Config>
struct WarpgroupTiling {
    using Instruction = typename Config::Instruction;
    using TileA = PanelTile<typename Config::A, Config::block_tile.m, Config::block_tile.k, Config::a_major>;
    using TileB = PanelTile<typename Config::B, Config::block_tile.n, Config::block_tile.k, Config::b_major>;

    /// Only the first operand can come from registers, which a packed B must pass through to be converted.
    static constexpr bool swapped =
        Config::warp_tile.m != Instruction::shape.m || is_packed<typename Config::B>;
    static constexpr int group_rows = Config::block_tile.m / Config::warps.m;
    static constexpr int group_columns = Config::block_tile.n / Config::warps.n;
    static constexpr int down = (swapped ? group_columns : group_rows) / Instruction::shape.m;
};

/// It issues a K tile's wgmmas before those of the one before have finished. The accumulators' rows and
/// columns are those of the instruction, so the tile is transposed if the Config is `swapped`.
///
/// A pipeline calls clear(), multiply() for each K tile, and finish(). Between them, these call `release()`
/// once for each K tile, in order, when nothing reads its stage any more.
template <class Config, class T = AccumulatorOf<typename Config::Instruction::Element>,
          class TileOfB = typename WarpgroupTiling<Config>::TileB>
class WarpgroupGemm
    : public AccumulatorTile<typename Config::Instruction, WarpgroupTiling<Config>::down, 1, T> {
    using Tiling = WarpgroupTiling<Config>;

public:
    using Instruction = typename Config::Instruction;
    using Result = AccumulatorTile<Instruction, Tiling::down, 1, T>;
    using Result::down, Result::lane_values, Result::sums;
    using TileA = typename Tiling::TileA;
    using TileB = TileOfB;
    using OperandStage = Stage<TileA, TileB>;
    static constexpr bool swapped = Tiling::swapped;
    static constexpr int warpgroups = Config::warps.m * Config::warps.n, threads = block_threads<Config>;
    /// How many of a lane's registers may hold accumulators and operands.
    static constexpr int register_budget = warpgroups > 2 ? 112 : 192;
    /// Whether the accumulators leave next to no registers.
    static constexpr bool is_crowded = Config::block_tile.m * Config::block_tile.n > 160 * threads;

    TILECAST_DEVICE explicit WarpgroupGemm(unsigned first_stage) : WarpgroupGemm(first_stage, warp_id()) {}

    TILECAST_DEVICE const Result& result() const { return *this; }

    /// The first K tile ignores the accumulators' old values. They must be cleared all the same: the compiler
    /// may copy them into the main loop, and ptxas, up to 12.8 always, then serialises every wgmma.
    template <class Release>
    TILECAST_DEVICE void multiply(int stage, bool is_first, Release release) {
        hold_accumulators();
        Instruction::fence();
        TILECAST_UNROLL
        for (int k = 0; k < Config::block_tile.k; k += Instruction::shape.k) {
            TILECAST_UNROLL
            for (int i = 0; i < down; ++i) issue(sums(i, 0), stage, i, k, !is_first || k > 0);
        }
        Instruction::commit();
        Instruction::template wait<1>();
        if (!is_first) release();
    }

    template <class Release>
    TILECAST_DEVICE void finish(Release release) {
        Instruction::template wait<0>();
        hold_accumulators();
        release();
    }

protected:
    using First = Either<swapped, TileB, TileA>;
    using Second = Either<swapped, TileA, TileB>;

    /// The warp's first row in A's tile, and in B's.
    TILECAST_DEVICE int first_a_row() const { return swapped ? this->first_column : this->first_row; }
    TILECAST_DEVICE int first_b_row() const { return swapped ? this->first_row : this->first_column; }

    /// The address of the warpgroup's first row of the first operand.
    TILECAST_DEVICE unsigned first_address(int stage) const { return first_address_ + offset_of(stage); }

    TILECAST_DEVICE uint64_t second_descriptor(int stage, int k) const {
        return Instruction::advance(Instruction::advance(second_, offset_of(stage)), Second::offset(0, k));
    }

    /// Starts the i-th wgmma down, at depth k of the stage.
    TILECAST_DEVICE void issue(typename Instruction::Accumulators& into, int stage, int i, int k,
                               bool accumulate) const {
        const uint64_t first = Instruction::advance(Instruction::advance(first_, offset_of(stage)),
                                                    First::offset(i * Instruction::shape.m, k));
        Instruction::template multiply<First::major, Second::major>(into, first, second_descriptor(stage, k),
                                                                    accumulate);
    }

    TILECAST_DEVICE void hold_accumulators() {
        TILECAST_UNROLL
        for (int i = 0; i < down; ++i) Instruction::hold(sums(i, 0));
    }

private:
    TILECAST_DEVICE WarpgroupGemm(unsigned first_stage, int warp) : Result{} {
        const int group = warp / Instruction::warps;
        const int row = group / Config::warps.n * Tiling::group_rows;
        const int column = group % Config::warps.n * Tiling::group_columns;
        this->first_row = (swapped ? column : row) + warp % Instruction::warps * Instruction::warp_rows;
        this->first_column = swapped ? row : column;
        const unsigned a = first_stage + TileA::offset(row, 0);
        const unsigned b = first_stage + TileA::bytes + TileB::offset(column, 0);
        first_address_ = swapped ? b : a;
        first_ = Instruction::template describe<First>(first_address_);
        second_ = Instruction::template describe<Second>(swapped ? a : b);
    }

    static TILECAST_DEVICE unsigned offset_of(int stage) { return stage * OperandStage::bytes; }

    unsigned first_address_;
    uint64_t first_, second_;  ///< the operands' descriptors in the first stage
};

/// As mma() in warp/warp_gemm.hpp, for wgmma and a PanelTile `b`. The whole warpgroup calls it, and it waits
/// for the result.
template <class Instruction, int Down, int Slices, class Tile>
    requires(Instruction::warps > 1)
TILECAST_DEVICE void mma(AccumulatorTile<Instruction, Down, 1>& tile,
                         RegisterOperand<Instruction, Down, Slices> a, Tile b) {
    const uint64_t corner = Instruction::template describe<Tile>(b.base + Tile::offset(tile.first_column, 0));
    const auto hold = [&]() TILECAST_INLINE {
        TILECAST_UNROLL
        for (int at = 0; at < Down * Slices; ++at) Instruction::hold(a.fragments[at % Down][at / Down]);
        TILECAST_UNROLL
        for (int i = 0; i < Down; ++i) Instruction::hold(tile.sums(i, 0));
    };
    hold();
    Instruction::fence();
    TILECAST_UNROLL
    for (int at = 0; at < Down * Slices; ++at) {
        const int i = at % Down, slice = at / Down;
        const uint64_t descriptor =
            Instruction::advance(corner, Tile::offset(0, slice * Instruction::shape.k));
        Instruction::template multiply<Tile::major>(tile.sums(i, 0), a.fragments[i][slice], descriptor, true);
    }
    Instruction::commit();
    Instruction::template wait<0>();
    hold();
}

}  // namespace tilecast
