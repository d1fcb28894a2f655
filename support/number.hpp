// Number formats, converted by arithmetic on their field widths, on the host and the GPU alike.
// The library converts with hardware instructions, so a mistake in one is not repeated in the other.
#pragma once

#include <stdint.h>

#if defined(__HIP__) || defined(__CUDACC__)
#define TILECAST_ANYWHERE __attribute__((host, device)) inline
#else
#define TILECAST_ANYWHERE inline
#endif

namespace tilecast::support {

/// For exponents of -1022 to 1023.
TILECAST_ANYWHERE double power_of_two(int exponent) {
    return __builtin_bit_cast(double, static_cast<uint64_t>(exponent + 1023) << 52);
}

/// A binary floating-point format with a sign, subnormals, infinities and NaNs.
struct Format {
    int exponent_bits;
    int mantissa_bits;

    TILECAST_ANYWHERE int bits() const { return 1 + exponent_bits + mantissa_bits; }
    TILECAST_ANYWHERE int min_exponent() const { return 2 - (1 << (exponent_bits - 1)); }
    TILECAST_ANYWHERE uint32_t sign() const { return 1U << (bits() - 1); }
    TILECAST_ANYWHERE uint32_t infinity() const { return ((1U << exponent_bits) - 1) << mantissa_bits; }

    /// The most by which rounding changes a normal number, as a fraction of it.
    TILECAST_ANYWHERE double unit_roundoff() const { return power_of_two(-mantissa_bits - 1); }
    TILECAST_ANYWHERE double smallest() const { return power_of_two(min_exponent() - mantissa_bits); }

    TILECAST_ANYWHERE double decode(uint32_t code) const {
        const uint32_t magnitude = code & (sign() - 1);
        if (magnitude > infinity()) return __builtin_bit_cast(double, ~uint64_t{0});
        const auto field = static_cast<int>(magnitude >> mantissa_bits);
        const int binade = field > 0 ? field - 1 : 0;
        const uint32_t units = magnitude - (static_cast<uint32_t>(binade) << mantissa_bits);
        const double value = magnitude == infinity()
                                 ? __builtin_huge_val()
                                 : units * power_of_two(min_exponent() + binade - mantissa_bits);
        return (code & sign()) != 0 ? -value : value;
    }

    /// Rounds to nearest even.
    TILECAST_ANYWHERE uint32_t encode(double value) const {
        if (value != value) return sign() - 1;
        const auto raw = __builtin_bit_cast(uint64_t, value);
        const bool negative = raw >> 63 != 0;
        const uint32_t sign_bit = negative ? sign() : 0;
        const int exponent = static_cast<int>(raw >> 52 & 0x7ff) - 1023;
        if (exponent > 1 - min_exponent()) return sign_bit | infinity();
        const int binade = exponent > min_exponent() ? exponent - min_exponent() : 0;
        const double units =
            (negative ? -value : value) * power_of_two(mantissa_bits - min_exponent() - binade);
        const double whole = (units + 0x1p52) - 0x1p52;  // a double of this size has no fraction
        return sign_bit | ((static_cast<uint32_t>(binade) << mantissa_bits) + static_cast<uint32_t>(whole));
    }

    TILECAST_ANYWHERE double round(double value) const { return decode(encode(value)); }

    TILECAST_ANYWHERE double load(const void* array, int64_t index) const {
        const int bytes = bits() / 8;
        const uint8_t* element = static_cast<const uint8_t*>(array) + index * bytes;
        uint32_t code = 0;
        for (int i = 0; i < bytes; ++i) code |= static_cast<uint32_t>(element[i]) << (8 * i);
        return decode(code);
    }

    TILECAST_ANYWHERE void store(void* array, int64_t index, double value) const {
        const int bytes = bits() / 8;
        uint8_t* element = static_cast<uint8_t*>(array) + index * bytes;
        const uint32_t code = encode(value);
        for (int i = 0; i < bytes; ++i) element[i] = static_cast<uint8_t>(code >> (8 * i));
    }
};

/// Element `index` of the sequence `seed`: uniform in [-1, 1), by SplitMix64's mixing function.
/// What would be subnormal in fp16 is zero instead, as gfx90a would take it for zero anyway.
TILECAST_ANYWHERE double uniform(uint64_t seed, uint64_t index) {
    uint64_t x = ((seed << 44) + index + 1) * 0x9e3779b97f4a7c15U;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9U;
    x = (x ^ x >> 27) * 0x94d049bb133111ebU;
    const double value = static_cast<double>((x ^ x >> 31) >> 11) * 0x1p-52 - 1;
    return value > -0x1p-14 && value < 0x1p-14 ? 0 : value;
}

}  // namespace tilecast::support
