// The warpgroups' way to C for any Fusion, which needs whole runs in fp32: each warp passes its accumulators
// through its patch of shared memory, a piece at a time. All of a tile is stored before the next begins.
#pragma once

#include <tilecast/core/unrolled.hpp>
#include <tilecast/core/work.hpp>
#include <tilecast/ops/gemm/epilogue/fused.hpp>
#include <tilecast/ops/gemm/epilogue/output_tile.hpp>
#include <tilecast/ops/gemm/hopper/block_gemm.hpp>

namespace tilecast {

template <class Config>
class WarpgroupFusedStore {
    using Gemm = HopperGemm<Config>;
    using Output = OutputTile<Config, Gemm>;
    using Instruction = typename Gemm::Instruction;
    using Accumulator = typename Gemm::Accumulator;
    using C = typename Config::C;
    static constexpr int height = Instruction::warp_rows, width = 32;  // of a piece
    static constexpr int pieces_across = ceil_div(Instruction::shape.n, width);
    static constexpr int pieces = Gemm::down * pieces_across;

public:
    using Patch = Either<Output::transposed, SharedTile<Accumulator, width, height>,
                         SharedTile<Accumulator, height, width>>;

    TILECAST_DEVICE WarpgroupFusedStore(const Gemm& gemm, const GemmArguments& arguments, const Work& work,
                                        Patch patch)
        : gemm_(gemm), arguments_(arguments), work_(work), patch_(patch) {}

    TILECAST_DEVICE void store_all(float factor) const {
        // A vector of C, unless the accumulators leave too few registers for that.
        constexpr int count = Gemm::is_crowded ? vector_accumulators : 2 * vector_accumulators,
                      across = Patch::columns / count;
        const FusedOutput<C, FunctorOf<Config>> output(arguments_.c, arguments_.fusion, work_.batch, factor);
        for_each_piece([&](int index, int lane) {
            const Piece piece = piece_at(index);
            const int column = lane % across * count;
            TILECAST_NO_UNROLL
            for (int row = lane / across; piece.contains(row, column); row += arch::wave_size / across)
                output.store(piece.row + row, piece.column + column, load_run<count>(patch_, row, column));
        });
    }

private:
    /// Its corner in the product, and how much of it lies inside. A count of rows that was cut off at
    /// `end_row` would differ between warps, and take a register that the largest tiles lack.
    struct Piece {
        int row, column, rows, columns, end_row;

        TILECAST_DEVICE bool contains(int down, int across) const {
            return down < rows && row + down < end_row && across < columns;
        }
    };

    TILECAST_DEVICE Piece piece_at(int index) const {
        const int across = index % pieces_across * width,
                  used = smaller(width, Instruction::shape.n - across);
        const auto corner = Output::from_corner(gemm_, index / pieces_across * Instruction::shape.m, across);
        const int row = work_.row + corner.row, column = work_.column + corner.column;
        return {row, column, Output::transposed ? used : height,
                smaller(arguments_.columns - column, Output::transposed ? height : used), work_.end_row};
    }

    /// Calls `drain(index, lane)` while each piece is in the patch.
    template <class Drain>
    TILECAST_DEVICE void for_each_piece(Drain drain) const {
        TILECAST_NO_UNROLL
        for (int index = 0; index < pieces; ++index) {
            const int lane = arch::fresh_lane_id();
            with_known<pieces>(index, [&]<int Index>() { fill(lane, Index); });
            arch::wave_barrier();  // the patch is written
            drain(index, lane);
            arch::wave_barrier();  // the patch is read
        }
    }

    TILECAST_DEVICE void fill(int lane, int index) const {
        const int i = index / pieces_across, first_value = index % pieces_across * width / 2;
        TILECAST_UNROLL
        for (int value = 0; value < width / 2; value += Output::run) {
            if (first_value + value >= Instruction::values) break;
            const int down = Instruction::sum_row(lane, value), across = Instruction::sum_column(lane, value);
            arch::store_shared(Output::transposed ? patch_.at(across, down * accumulator_bytes)
                                                  : patch_.at(down, across * accumulator_bytes),
                               Output::run_at(gemm_, i * Instruction::values + first_value + value));
        }
    }

    const Gemm& gemm_;
    const GemmArguments& arguments_;
    const Work& work_;
    Patch patch_;
};

}  // namespace tilecast
