// The staged epilogue: each warp passes its sums through its own patch of shared memory, a strip at a time,
// to turn the matrix instruction's layout into wide stores. Warps along K add up their strips on the way out,
// in the order of K.
//
// The loops around the store are rolled, so it is compiled once. Unrolled, it dominates the compile time and
// makes large tiles spill.
#pragma once

#include <tilecast/block/block_gemm.hpp>
#include <tilecast/core/unrolled.hpp>
#include <tilecast/epilogue/output.hpp>

namespace tilecast {

/// `Budget` is the shared memory that it may use for free, because the pipeline has it anyway.
template <class Config, int Budget>
class StagedEpilogue {
    using Gemm = BlockGemm<Config>;
    using Instruction = typename Gemm::Instruction;
    static constexpr Shape shape = Instruction::shape;
    static constexpr int layers = Config::warps.k;
    static constexpr int warps = Config::warps.m * Config::warps.n * layers;

    /// Instructions side by side in a strip: up to 128 bytes of a 16-bit C, which fills a cache line.
    static constexpr int strip_width = [] {
        int width = smaller(Gemm::across, 64 / shape.n);
        while (width > 1 && (Gemm::across % width != 0 || warps * width * shape.m * shape.n * 4 > Budget))
            --width;
        return width;
    }();
    static constexpr int strips_across = Gemm::across / strip_width;
    using Strip = SharedTile<float, shape.m, strip_width * shape.n>;

public:
    static constexpr int shared_bytes = warps * Strip::bytes;
    /// Whether other warps may still read shared memory when store() returns.
    static constexpr bool leaves_shared_in_use = layers == 1;

    static TILECAST_DEVICE void store(const Gemm& gemm, const GemmArguments& arguments, const Work& work,
                                      unsigned shared) {
        const Strip strip{shared + warp_id() * Strip::bytes};
        const Strip first_strip{strip.base - gemm.layer * Strip::bytes};
        TILECAST_NO_UNROLL
        for (int at = 0; at < Gemm::down * strips_across; ++at) {
            with_known<Gemm::down * strips_across>(at, [&]<int At>() TILECAST_INLINE {
                fill(strip, gemm, At / strips_across, At % strips_across * strip_width);
            });
            layers > 1 ? arch::barrier() : arch::wave_barrier();  // the strips are written
            drain(first_strip, gemm.layer, arguments, work.part,
                  work.row + gemm.first_row + at / strips_across * Strip::rows,
                  work.column + gemm.first_column + at % strips_across * Strip::columns);
            layers > 1 ? arch::barrier() : arch::wave_barrier();  // the strips are read
        }
    }

private:
    static TILECAST_DEVICE void fill(Strip strip, const Gemm& gemm, int i, int first_j) {
        const int lane = lane_id();
        TILECAST_UNROLL
        for (int j = 0; j < strip_width; ++j) {
            TILECAST_UNROLL
            for (int value = 0; value < Instruction::values; value += Instruction::run) {
                Floats<Instruction::run> run;
                TILECAST_UNROLL
                for (int v = 0; v < Instruction::run; ++v) run[v] = gemm.sums[i][first_j + j][value + v];
                const int column = j * shape.n + Instruction::sum_column(lane, value);
                arch::store_shared(strip.at(Instruction::sum_row(lane, value), column * sizeof(float)), run);
            }
        }
    }

    static TILECAST_DEVICE SumRun load(Strip strip, int row, int column) {
        return {arch::load_shared<Floats<4>>(strip.at(row, column * sizeof(float))),
                arch::load_shared<Floats<4>>(strip.at(row, (column + 4) * sizeof(float)))};
    }

    /// The warps of a rectangle share out its runs. Their strips follow `first_strip`.
    static TILECAST_DEVICE void drain(Strip first_strip, int layer, const GemmArguments& arguments, int part,
                                      int first_row, int first_column) {
        constexpr int runs_across = Strip::columns / store_columns;
        TILECAST_NO_UNROLL
        for (int run = layer * arch::wave_size + lane_id(); run < Strip::rows * runs_across;
             run += layers * arch::wave_size) {
            const int row = run / runs_across, column = run % runs_across * store_columns;
            SumRun sums = load(first_strip, row, column);
            TILECAST_UNROLL
            for (int i = 1; i < layers; ++i)
                sums.add(load({first_strip.base + i * Strip::bytes}, row, column));
            store_sums<typename Config::C>(arguments, part, first_row + row, first_column + column, sums);
        }
    }
};

}  // namespace tilecast
