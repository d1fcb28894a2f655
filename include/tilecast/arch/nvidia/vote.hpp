// Whether a condition holds in any of several threads, which all ask together.
#pragma once

#include <tilecast/core/compiler.hpp>

namespace tilecast::arch {

TILECAST_DEVICE bool in_any_lane(bool condition) { return __any_sync(~0U, condition) != 0; }

/// It is a barrier() too.
TILECAST_DEVICE bool in_any_thread(bool condition) { return __syncthreads_or(condition) != 0; }

}  // namespace tilecast::arch
