// The cost model, which ranks plans without running them.
#pragma once

#include "dispatch/plan.hpp"

namespace tilecast::TILECAST_BACKEND {

/// Fitted to an H100 by bench/calibrate. Other targets use them with their own figures. A line is 128 bytes
/// of a tile; "per line" and "per sum" are in nanoseconds, and the other times in microseconds.
struct CostConstants {
#include "dispatch/cost_constants.inc"
};

double estimate_microseconds(const Request& request, const Device& device, const Plan& plan,
                             const CostConstants& constants = {});

}  // namespace tilecast::TILECAST_BACKEND
