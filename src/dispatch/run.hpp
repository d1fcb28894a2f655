// Queueing a plan's kernels.
#pragma once

#include "dispatch/plan.hpp"

namespace tilecast::TILECAST_BACKEND {

tilecast_status run_plan(const Plan& plan, const Problem& problem, void* stream);

}  // namespace tilecast::TILECAST_BACKEND
