// Slots for the caches of this back end.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tilecast::TILECAST_BACKEND::gpu {

/// Addresses and sizes end in zeros, so it is the high bits of a product that tell them apart.
template <class... Integers>
size_t hash_of(Integers... values) {
    constexpr uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    uint64_t hash = 0;
    ((hash = (hash + static_cast<uint64_t>(values)) * golden_ratio), ...);
    return hash >> 40;
}

}  // namespace tilecast::TILECAST_BACKEND::gpu
