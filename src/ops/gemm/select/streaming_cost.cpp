// The cost model's terms for the `stream` pipeline.
#include <algorithm>
#include <cmath>

#include "ops/gemm/select/cost.hpp"
#include "ops/gemm/select/cost_terms.hpp"

namespace tilecast::TILECAST_BACKEND {
namespace {

/// The blocks on a unit take as long as the slowest of memory, the unit's own work, and their loads' latency.
class StreamingEstimate : CostTerms {
public:
    StreamingEstimate(const GemmDesc& desc, const Device& device, const Plan& plan,
                      const NvidiaConstants& constants)
        : CostTerms(desc, device, plan), c_(constants) {}

    double microseconds() const {
        const double on_unit = std::ceil(blocks_ / device_.units), in_turn = std::ceil(on_unit / resident_);
        const double work = on_unit * (k_tiles_ * k_tile() + instance_.warps.k * tile_.m * tile_.n *
                                                                 c_.stream_per_sum * nanosecond);
        const double in_flight = std::min<double>(k_tiles_, instance_.stages - 1);
        const double wait =
            std::max(c_.stream_latency / in_flight,
                     k_tile() * c_.stream_warps_needed / instance_.warps.n / instance_.warps.k);
        const double latency =
            in_turn * (k_tiles_ * wait + c_.stream_tile + (is_grouped_ ? c_.stream_grouped_tile : 0));
        const double off_chip = memory(), on_chip = overlapped(work, latency);
        const double close = std::min(on_chip, off_chip) / std::max(on_chip, off_chip);
        return c_.stream_launch + (is_plain_ ? 0 : c_.stream_general_launch) +
               (has_block_scales_ ? c_.stream_scaled_launch : 0) +
               (is_grouped_ ? c_.stream_grouped_launch : 0) + k_tile() * c_.stream_last_k_tile +
               std::max(on_chip, off_chip) * (1 + close * close * close * c_.stream_interference) +
               repacking() + reduction(c_.reduce, c_.partial_weight);
    }

private:
    /// A unit's work for one.
    double k_tile() const {
        const double values = 1.0 * tile_.n * tile_.k,
                     rows = std::min<double>(tile_.m, m_ / (is_grouped_ ? b_copies_ : 1));
        const double widen = has_floats_           ? c_.stream_widen_float4
                             : has_nibbles_        ? c_.stream_widen_int4
                             : element_bytes_ == 1 ? c_.stream_widen_fp8
                                                   : 0;
        const double lines = (tile_.n * b_share_ + rows) * depth_;
        const double groups = has_nibbles_ && instance_.scale_depth != 0 ? values / instance_.scale_depth : 0;
        constexpr double kilo = 1e-3;
        const double per_thread = c_.stream_per_thread + (is_plain_ ? 0 : c_.stream_general_per_thread) +
                                  (is_regular_ ? 0 : c_.stream_irregular_per_thread);
        return (values * kilo * (widen + tile_.m * c_.stream_multiply) + lines * c_.stream_per_line +
                groups * c_.stream_per_group + instance_.threads * per_thread) *
               nanosecond * (is_regular_ ? 1 : c_.stream_irregular_slowdown);
    }

    double memory() const {
        const double rereads = (tiles_m_ - 1) * c_.stream_reread;
        const double slowdown = c_.stream_memory_slowdown + c_.stream_shallow_slowdown / (depth_ * b_share_) +
                                (has_nibbles_        ? c_.stream_widened_slowdown
                                 : has_block_scales_ ? c_.stream_scaled_slowdown
                                                     : 0);
        return (n_ * b_share_ * b_copies_ * (1 + rereads) * slowdown + m_ * plan_.products) * desc_.k *
               element_bytes_ / bandwidth_;
    }

    const NvidiaConstants& c_;
    const bool has_block_scales_ = !has_nibbles_ && instance_.scale_depth != 0;
    // As GemmArguments has them, as far as the description tells.
    const bool is_regular_ =
        !desc_.has_zero_points && (!has_floats_ || ceil_div(desc_.k, instance_.scale_depth) % 2 == 0);
    const bool is_plain_ = is_regular_ && desc_.batches == 1 && !desc_.has_counts() && !desc_.gated &&
                           desc_.k % tile_.k == 0 && plan_.tiling.parts == 1;
};

}  // namespace

double estimate_streaming(const GemmDesc& desc, const Device& device, const Plan& plan,
                          const NvidiaConstants& constants) {
    return StreamingEstimate(desc, device, plan, constants).microseconds();
}

}  // namespace tilecast::TILECAST_BACKEND
