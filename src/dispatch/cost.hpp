// The cost model, which ranks plans without running them.
#pragma once

#include "dispatch/cost_constants.hpp"
#include "dispatch/plan.hpp"

namespace tilecast::TILECAST_BACKEND {

double estimate_microseconds(const Request& request, const Device& device, const Plan& plan,
                             const CostConstants& constants = {});

/// The same, but `limit_us` for a plan whose roofline bound already reaches that.
double estimate_if_below(double limit_us, const Request& request, const Device& device, const Plan& plan);

}  // namespace tilecast::TILECAST_BACKEND
