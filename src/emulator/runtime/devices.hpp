// The emulated devices.
#pragma once

#include <hip/hip_runtime_api.h>

#include <cstddef>

namespace tilecast::emulator {

/// Of this thread's device. Throws HipError if there is none.
hipDeviceProp_t current_device();

/// All devices share this much.
size_t device_memory_bytes();

}  // namespace tilecast::emulator
