// The cost model, which ranks plans without running them.
#pragma once

#include "ops/gemm/select/cost_constants.hpp"
#include "ops/gemm/select/plan.hpp"

namespace tilecast::TILECAST_BACKEND {

double estimate_microseconds(const GemmDesc& desc, const Device& device, const Plan& plan,
                             const CostConstants& constants = {});

/// The same, but `limit_us` for a plan whose roofline bound already reaches that.
double estimate_if_below(double limit_us, const GemmDesc& desc, const Device& device, const Plan& plan);

}  // namespace tilecast::TILECAST_BACKEND
