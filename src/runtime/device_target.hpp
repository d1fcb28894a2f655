// A device, and the target of a library that runs on it.
#pragma once

#include "runtime/gpu.hpp"

namespace tilecast::TILECAST_BACKEND {

struct DeviceTarget {
    Device device;
    const TargetRow*
        target;  ///< the one that suits the device best, and the first of equals; NULL if it runs none
};

DeviceTarget match_target(const tilecast_library& library, const Device& device);

// These ask the runtime about each device only once.
tilecast_status find_device_target(const tilecast_library& library, int ordinal, const DeviceTarget*& on);
tilecast_status current_device_target(const tilecast_library& library, const DeviceTarget*& on);

/// For a device without a target. `kind` says what the library is to its user.
tilecast_status refuse_device(const char* kind, const tilecast_library& library, const Device& device);

}  // namespace tilecast::TILECAST_BACKEND
