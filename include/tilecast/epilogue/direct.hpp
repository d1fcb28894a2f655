// The direct epilogue: each lane stores its sums from where the matrix instruction left them. It needs no
// shared memory and no barrier, and its stores are only as wide as the instruction's runs.
//
// As in the staged epilogue, the loop around the stores is rolled, so that they are compiled once.
#pragma once

#include <tilecast/core/unrolled.hpp>
#include <tilecast/epilogue/output.hpp>
#include <tilecast/epilogue/warp_sums.hpp>

namespace tilecast {

template <class Config>
class DirectEpilogue {
    static_assert(Config::warps.k == 1, "warps along K add their sums in shared memory");
    using Gemm = BlockGemm<Config>;
    using Instruction = typename Gemm::Instruction;
    using Sums = WarpSums<Config>;

    /// Instructions side by side that one turn of the loop stores: up to 16 sums a lane.
    static constexpr int strip_width = power_of_two_in(Sums::across, larger(1, 16 / Instruction::values));
    static constexpr int strips_across = Sums::across / strip_width;

public:
    static constexpr int shared_bytes = 0;
    static constexpr bool leaves_shared_in_use = false;

    static TILECAST_DEVICE void store(const Gemm& gemm, const GemmArguments& arguments, const Work& work,
                                      unsigned /*shared*/) {
        TILECAST_NO_UNROLL
        for (int at = 0; at < Sums::down * strips_across; ++at) {
            typename Instruction::Sums strip[strip_width] = {};
            with_known<Sums::down * strips_across>(at, [&]<int At>() TILECAST_INLINE {
                TILECAST_UNROLL
                for (int j = 0; j < strip_width; ++j) {
                    strip[j] = Sums::of(gemm, At / strips_across, At % strips_across * strip_width + j);
                    arch::pin<block_threads<Config>>(strip[j]);  // or the branches become an array in memory
                }
            });
            const int row = Sums::first_row(gemm, work) + at / strips_across * Sums::rows;
            const int column =
                Sums::first_column(gemm, work) + at % strips_across * strip_width * Sums::columns;
            TILECAST_UNROLL
            for (int j = 0; j < strip_width; ++j)
                store_instruction(strip[j], arguments, work.part, row, column + j * Sums::columns);
        }
    }

private:
    static TILECAST_DEVICE void store_instruction(const typename Instruction::Sums& sums,
                                                  const GemmArguments& arguments, int part, int row,
                                                  int column) {
        const int lane = lane_id();
        TILECAST_UNROLL
        for (int value = 0; value < Instruction::values; value += Sums::run) {
            store_sums<typename Config::C, typename Sums::Sum, Sums::run>(
                arguments, part, row + Sums::row(lane, value), column + Sums::column(lane, value),
                Sums::run_of(sums, value));
        }
    }
};

}  // namespace tilecast
