// Choosing a plan: list those that can serve the request, and take the one that the cost model ranks first.
#pragma once

#include "dispatch/plan.hpp"

namespace tilecast::TILECAST_BACKEND {

tilecast_status describe_current_device(const tilecast_library& library, Device& device);

/// For the current device. The problem's M and N are not 0.
tilecast_status select_plan(const tilecast_library& library, const Problem& problem, Plan& plan);

}  // namespace tilecast::TILECAST_BACKEND
