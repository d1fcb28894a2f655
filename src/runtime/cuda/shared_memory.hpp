// A kernel's permission to use more than the default amount of shared memory.
#pragma once

#include <tilecast/table.hpp>

namespace tilecast::TILECAST_BACKEND::gpu {

/// Asks the runtime only the first time for each kernel and context.
tilecast_status allow_shared_memory(const void* kernel, int bytes);

}  // namespace tilecast::TILECAST_BACKEND::gpu
