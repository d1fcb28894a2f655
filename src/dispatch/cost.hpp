// The cost model, which ranks plans without running them.
#pragma once

#include "dispatch/cost_constants.hpp"
#include "dispatch/plan.hpp"

namespace tilecast::TILECAST_BACKEND {

double estimate_microseconds(const Request& request, const Device& device, const Plan& plan,
                             const CostConstants& constants = {});

}  // namespace tilecast::TILECAST_BACKEND
