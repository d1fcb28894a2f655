// From a problem to the request that selection sees.
#pragma once

#include "dispatch/plan.hpp"

namespace tilecast::TILECAST_BACKEND {

/// Finds the current device and the named instance.
tilecast_status make_request(const tilecast_library& library, const Problem& problem, Request& request);

size_t hash_of(const Request& request);

}  // namespace tilecast::TILECAST_BACKEND
