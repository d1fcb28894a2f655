// The direct epilogue: each lane stores its sums from where the matrix instruction left them. It needs no
// shared memory and no barrier, and its stores are only as wide as the instruction's runs.
//
// As in the staged epilogue, the loop around the stores is rolled, so that they are compiled once.
#pragma once

#include <tilecast/block/block_gemm.hpp>
#include <tilecast/core/arguments.hpp>
#include <tilecast/core/unrolled.hpp>

namespace tilecast {

template <class Config>
class DirectEpilogue {
    static_assert(Config::warps.k == 1, "warps along K add their sums in shared memory");
    using Gemm = BlockGemm<Config>;
    using Instruction = typename Gemm::Instruction;
    static constexpr Shape shape = Instruction::shape;
    static constexpr int run = smaller<int>(Instruction::run, vector_bytes / sizeof(float));

    /// Instructions side by side that one turn of the loop stores: up to 16 sums a lane.
    static constexpr int strip_width = power_of_two_in(Gemm::across, larger(1, 16 / Instruction::values));
    static constexpr int strips_across = Gemm::across / strip_width;

public:
    static constexpr int shared_bytes = 0;
    static constexpr bool leaves_shared_in_use = false;

    static TILECAST_DEVICE void store(const Gemm& gemm, const GemmArguments& arguments, const Work& work,
                                      unsigned /*shared*/) {
        TILECAST_NO_UNROLL
        for (int at = 0; at < Gemm::down * strips_across; ++at) {
            typename Instruction::Sums strip[strip_width] = {};
            with_known<Gemm::down * strips_across>(at, [&]<int At>() TILECAST_INLINE {
                TILECAST_UNROLL
                for (int j = 0; j < strip_width; ++j) {
                    strip[j] = gemm.sums[At / strips_across][At % strips_across * strip_width + j];
                    arch::pin<block_threads<Config>>(strip[j]);  // or the branches become an array in memory
                }
            });
            const int row = work.row + gemm.first_row + at / strips_across * shape.m;
            const int column = work.column + gemm.first_column + at % strips_across * strip_width * shape.n;
            TILECAST_UNROLL
            for (int j = 0; j < strip_width; ++j)
                store_instruction(strip[j], arguments, work.part, row, column + j * shape.n);
        }
    }

private:
    static TILECAST_DEVICE void store_instruction(const typename Instruction::Sums& sums,
                                                  const GemmArguments& arguments, int part, int first_row,
                                                  int first_column) {
        const int lane = lane_id();
        TILECAST_UNROLL
        for (int value = 0; value < Instruction::values; value += run) {
            const int row = first_row + Instruction::sum_row(lane, value);
            const int column = first_column + Instruction::sum_column(lane, value);
            if (!arguments.c.contains(row, column)) continue;
            Floats<run> own;
            TILECAST_UNROLL
            for (int v = 0; v < run; ++v) own[v] = sums[value + v];
            if (arguments.tiling.parts > 1) {
                arch::store_global(arguments.partials.at(part, row, column), own);
            } else {
                store_rounded(arguments.c, row, column, own);
            }
        }
    }

    static TILECAST_DEVICE void store_rounded(const Matrix& c, int row, int column, Floats<run> sums) {
        Words<ceil_div(run, 2)> elements;
        TILECAST_UNROLL
        for (int v = 0; v < run; v += 2)
            elements[v / 2] = arch::pack<typename Config::C>(sums[v], sums[smaller(v + 1, run - 1)]);

        char* const first = c.at(row, column);
        if (run > 1 && c.has_aligned_rows() && column + run <= c.columns) {
            arch::store_global(first, elements);
            return;
        }
        TILECAST_UNROLL
        for (int v = 0; v < run; ++v) {
            if (column + v < c.columns) {
                arch::store_global(first + v * c.column_stride,
                                   static_cast<uint16_t>(elements[v / 2] >> v % 2 * 16));
            }
        }
    }
};

}  // namespace tilecast
