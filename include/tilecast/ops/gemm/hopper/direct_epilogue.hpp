// The direct epilogue in Hopper's kernel. It stores each output tile before the next begins, and takes a C of
// any type.
#pragma once

#include <tilecast/ops/gemm/epilogue/direct.hpp>
#include <tilecast/ops/gemm/hopper/block_gemm.hpp>

namespace tilecast {

template <class Config>
class WarpgroupDirectEpilogue {
    using Gemm = HopperGemm<Config>;
    using Output = OutputTile<Config, Gemm>;
    using C = typename Config::C;

public:
    static constexpr int shared_bytes = 0;

    TILECAST_DEVICE WarpgroupDirectEpilogue(const TmaGemmArguments& arguments, unsigned /*shared*/)
        : arguments_(arguments.gemm) {}

    // It shares nothing with the spare warps, and leaves nothing for the next tile's main loop.
    static TILECAST_DEVICE void init_barriers(unsigned /*shared*/) {}
    static TILECAST_DEVICE bool prefetches_residual(const GemmArguments& /*arguments*/) { return true; }
    TILECAST_DEVICE void prepare(const Work& /*work*/, int /*thread*/) const {}
    TILECAST_DEVICE void begin(const Gemm& /*gemm*/, const Work& /*work*/) const {}
    TILECAST_DEVICE void store_due_piece(const Gemm& /*gemm*/, const Work& /*work*/, int /*k_tile*/) const {}

    /// `factor` is the common_factor(). The tensor cores idle meanwhile, so the usual case is unrolled.
    TILECAST_DEVICE void store(const Gemm& gemm, const Work& work, float factor, bool /*is_last*/,
                               unsigned /*ring*/) const {
        const Matrix& c = arguments_.c;
        const int lane = arch::fresh_lane_id(), rows = work.end_row - work.row,
                  columns = c.columns - work.column;
        if ((fuses<Config> && needs_fused_output<Config>(arguments_.fusion, FusionLevel::scalar)) ||
            !c.has_aligned_rows() || columns % Output::run != 0)
            return store_direct<Config>(gemm, arguments_, work, factor, lane);

        char* const corner = c.at(work.batch, work.row, work.column);
        Output::for_each_run(gemm, lane, [&](Position at, typename Output::Run run) {
            if (at.row >= rows || at.column >= columns) return;
            const auto values = times<C>(arguments_.fusion, factor, run);
            RoundedRun<C, decltype(values)>(values).store_whole(corner + at.row * c.row_stride +
                                                                at.column * sizeof(C));
        });
    }

private:
    const GemmArguments& arguments_;
};

}  // namespace tilecast
