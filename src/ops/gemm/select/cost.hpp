// The cost model, which ranks plans without running them.
#pragma once

#include <limits>

#include "ops/gemm/select/amd_constants.hpp"
#include "ops/gemm/select/nvidia_constants.hpp"
#include "ops/gemm/select/plan.hpp"

namespace tilecast::TILECAST_BACKEND {

/// A plan's time in microseconds, or `limit_us` if its roofline bound already reaches that.
double estimate_if_below(double limit_us, const GemmDesc& desc, const Device& device, const Plan& plan,
                         const AmdConstants& constants);
double estimate_if_below(double limit_us, const GemmDesc& desc, const Device& device, const Plan& plan,
                         const NvidiaConstants& constants);

/// NVIDIA's estimate for the `stream` pipeline.
double estimate_streaming(const GemmDesc& desc, const Device& device, const Plan& plan,
                          const NvidiaConstants& constants);

inline constexpr AmdConstants amd_constants;
inline constexpr NvidiaConstants nvidia_constants;

/// With the constants of the plan's vendor.
inline double estimate_if_below(double limit_us, const GemmDesc& desc, const Device& device,
                                const Plan& plan) {
    return is_amd(*plan.instance) ? estimate_if_below(limit_us, desc, device, plan, amd_constants)
                                  : estimate_if_below(limit_us, desc, device, plan, nvidia_constants);
}

/// With the constants of the plan's vendor, unless others are given.
template <class... Constants>
double estimate_microseconds(const GemmDesc& desc, const Device& device, const Plan& plan,
                             const Constants&... constants) {
    return estimate_if_below(std::numeric_limits<double>::infinity(), desc, device, plan, constants...);
}

}  // namespace tilecast::TILECAST_BACKEND
