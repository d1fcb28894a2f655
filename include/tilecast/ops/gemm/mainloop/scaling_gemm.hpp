// The block GEMM for scales that multiply accumulators. The accumulators of the K that one scale covers are
// multiplied by it, and added to a second set of accumulators.
#pragma once

#include <tilecast/block/block_gemm.hpp>
#include <tilecast/ops/gemm/mainloop/scale_queue.hpp>
#include <tilecast/ops/gemm/operand.hpp>
#include <tilecast/ops/gemm/scales.hpp>

namespace tilecast {

/// A warp's share of a K tile, in blocks of K that lie under one scale each.
template <class Config>
struct ScaledBlocks {
    using Gemm = BlockGemm<Config>;
    using Totals = AccumulatorTile<typename Config::Instruction, Gemm::down, Gemm::across, fp32>;
    static constexpr int depth = smaller(Gemm::warp_depth, scale_depth<Config>);
    static constexpr int blocks = Gemm::warp_depth / depth;
    static_assert(scale_depth<Config> % Gemm::warp_depth == 0 ||
                  (Gemm::warp_depth % depth == 0 && depth % Config::warp_tile.k == 0));

    int k_warp;

    TILECAST_DEVICE int k_of(int k_tile, int block) const {
        return k_tile * Config::block_tile.k + k_warp * Gemm::warp_depth + block * depth;
    }
};

/// Each MMA's result is scaled soon after it is complete, in the shadow of the next MMAs. So with a warp tile
/// as deep as a block, the first set of accumulators takes only a few registers.
///
/// `Factors` serves a ScaleQueue, and its `of(block, i, j, value)` scales that accumulator and the next.
template <class Config, class Factors>
class ScalingGemm : public BlockGemm<Config> {
    using Base = BlockGemm<Config>;
    static constexpr int depth = Factors::depth;

public:
    using Instruction = typename Config::Instruction;
    using Base::across, Base::bursts, Base::down;
    using Result = typename Factors::Totals;

    TILECAST_DEVICE ScalingGemm(const GemmOperand& a, const GemmOperand& b, const Work& work)
        : Base(a, b, work),
          totals_{this->first_row, this->first_column},
          factors_(a, b, work, totals_, this->k_warp),
          queue_(work) {
        queue_.start(factors_);
    }

    TILECAST_DEVICE const Result& result() const { return totals_; }

    TILECAST_DEVICE void multiply_burst(const typename Base::Slice& slice, int index, int burst) {
        Base::multiply_burst(slice, index, burst);
        if (burst >= lag) add_if_complete(index, burst - lag);
        TILECAST_UNROLL
        for (int rest = bursts - lag; rest < bursts; ++rest) {
            if (burst == bursts - 1) add_if_complete(index, rest);
        }
    }

    TILECAST_DEVICE void prefetch(int slot = 0) { queue_.prefetch(factors_, slot); }
    TILECAST_DEVICE void end_k_tile(int slot = 0) { queue_.end_k_tile(factors_, slot); }

    TILECAST_DEVICE void pin_accumulators() {
        TILECAST_UNROLL
        for (int at = 0; at < down * across; ++at) arch::settle(totals_.sums(at / across, at % across));
    }

private:
    /// The bursts between an MMA and the use of its result. None of them may add to the same accumulators.
    static constexpr int lag = down * across >= 8 && Base::slice_depth <= scale_depth<Config> ? 2 : 0;

    TILECAST_DEVICE void add_if_complete(int index, int burst) {
        const auto [i, j, k] = Base::place_of(burst);
        const int end = index * Base::slice_depth + (k + 1) * Config::warp_tile.k, block = end / depth - 1;
        if (end % depth != 0) return;
        auto& fresh = this->sums(i, j);
        auto& totals = totals_.sums(i, j);
        TILECAST_UNROLL
        for (int value = 0; value < Instruction::values; value += 2) {
            const Floats<2> factors = factors_.of(block, i, j, value);
            const Floats<2> pair = arch::multiply_add(
                Floats<2>{static_cast<float>(fresh[value]), static_cast<float>(fresh[value + 1])}, factors,
                Floats<2>{totals[value], totals[value + 1]});
            totals[value] = pair[0];
            totals[value + 1] = pair[1];
        }
        arch::settle(totals);  // or the additions sink to the end of the K tile
        fresh = typename Instruction::Accumulators{};
    }

    Result totals_;
    Factors factors_;
    ScaleQueue<Config, typename Factors::Scales> queue_;
};

}  // namespace tilecast
