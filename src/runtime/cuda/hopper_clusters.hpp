// The clusters of a Hopper GPU that is not there to be asked.
#pragma once

#include "runtime/gpu.hpp"

namespace tilecast::TILECAST_BACKEND {

/// An H100's counts, in proportion to the device's units.
inline void set_hopper_clusters(Device& device) {
    constexpr int h100[max_cluster_blocks + 1] = {0, 132, 66, 39, 30, 22, 17, 15, 15};
    for (int blocks = 1; blocks <= max_cluster_blocks; ++blocks)
        device.clusters[blocks] = h100[blocks] * device.units / h100[1];
}

}  // namespace tilecast::TILECAST_BACKEND
