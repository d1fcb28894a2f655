// Division by a number that the host knows. GPUs have no instruction for it, and the routine that stands in
// takes long enough to show between two tiles.
#pragma once

#include <tilecast/core/compiler.hpp>

#include <stdint.h>

namespace tilecast {

/// Exact for dividends and divisors below 2^31.
struct Divisor {
    unsigned value, multiplier, shift;

    static constexpr Divisor of(unsigned value) {
        unsigned shift = 31;
        while (uint64_t{1} << (shift - 31) < value) ++shift;
        return {value, static_cast<unsigned>(((uint64_t{1} << shift) + value - 1) / value), shift};
    }

    TILECAST_HOST_DEVICE constexpr unsigned quotient(unsigned dividend) const {
        return static_cast<unsigned>(uint64_t{dividend} * multiplier >> shift);
    }
    TILECAST_HOST_DEVICE constexpr unsigned remainder(unsigned dividend) const {
        return dividend - quotient(dividend) * value;
    }
};

}  // namespace tilecast
