// A device, and the target of a library that runs on it.
#pragma once

#include "dispatch/gpu.hpp"

namespace tilecast::TILECAST_BACKEND {

struct DeviceTarget {
    Device device;
    const TargetRow* target;  ///< the one that suits the device best; NULL if it runs none
};

DeviceTarget match_target(const tilecast_library& library, const Device& device);

}  // namespace tilecast::TILECAST_BACKEND
