// A scan across the lanes of a warp.
#pragma once

#include <tilecast/tile/distribution.hpp>

namespace tilecast {

/// The sum of the values of the lanes before this one. All lanes call it together.
template <class Add>
TILECAST_DEVICE unsigned sum_before(unsigned value, Add add) {
    const auto from_below = [](unsigned x, int distance) TILECAST_INLINE {
        const unsigned other = arch::shuffle(x, (lane_id() - distance) & (arch::wave_size - 1));
        return lane_id() >= distance ? other : 0;
    };
    TILECAST_UNROLL
    for (int distance = 1; distance < arch::wave_size; distance *= 2)
        value = add(value, from_below(value, distance));
    return from_below(value, 1);
}

TILECAST_DEVICE unsigned sum_before(unsigned value) {
    return sum_before(value, [](unsigned a, unsigned b) TILECAST_INLINE { return a + b; });
}

}  // namespace tilecast
