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

/// To the nearest whole number, and the even one of two. For magnitudes below 2^51.
TILECAST_ANYWHERE double round_to_whole(double value) {
    return (value + 0x1.8p52) - 0x1.8p52;  // a double of this size has no fraction
}

enum class Encoding {
    ieee,             ///< the last exponent holds the infinities and NaNs
    finite,           ///< no infinity; NaN has every bit of its magnitude set
    fnuz,             ///< no infinity, a bias larger by one, and NaN in the place of -0
    saturating,       ///< neither infinity nor NaN
    twos_complement,  ///< an integer
    excess,           ///< an integer, stored with half of its range added
};

/// A signed binary number. An integer has no exponent, and all of its other bits count as the mantissa.
struct Format {
    int exponent_bits;
    int mantissa_bits;
    Encoding encoding = Encoding::ieee;

    TILECAST_ANYWHERE bool is_integer() const { return exponent_bits == 0; }
    TILECAST_ANYWHERE int bits() const { return 1 + exponent_bits + mantissa_bits; }
    /// The fewest elements that fill whole bytes.
    TILECAST_ANYWHERE int per_byte() const { return bits() < 8 ? 8 / bits() : 1; }
    TILECAST_ANYWHERE uint32_t sign() const { return 1U << (bits() - 1); }

    /// The most by which rounding changes a normal number, as a fraction of it.
    TILECAST_ANYWHERE double unit_roundoff() const {
        return is_integer() ? 0 : power_of_two(-mantissa_bits - 1);
    }
    TILECAST_ANYWHERE double smallest() const {
        return is_integer() ? 1 : power_of_two(min_exponent() - mantissa_bits);
    }
    TILECAST_ANYWHERE double largest() const { return is_integer() ? sign() - 1 : decode(largest_code()); }

    // These two are for floating-point formats.
    TILECAST_ANYWHERE int min_exponent() const {
        return (encoding == Encoding::fnuz ? 1 : 2) - (1 << (exponent_bits - 1));
    }
    TILECAST_ANYWHERE uint32_t largest_code() const {
        if (encoding == Encoding::ieee) return sign() - (1U << mantissa_bits) - 1;
        return sign() - (encoding == Encoding::finite ? 2 : 1);
    }

    /// Repeated, this byte is a NaN, so it spoils any sum that reads it. In an integer it is an end of the
    /// range, which moves a sum, and integers' sums are checked exactly.
    TILECAST_ANYWHERE uint8_t poison() const {
        return encoding == Encoding::fnuz || encoding == Encoding::twos_complement ? 0x80 : 0xff;
    }

    TILECAST_ANYWHERE double decode(uint32_t code) const {
        if (is_integer()) return static_cast<double>(code ^ flipped_bit()) - sign();
        const uint32_t magnitude = code & (sign() - 1);
        double value = __builtin_huge_val();
        if (magnitude <= largest_code() && (encoding != Encoding::fnuz || code != sign())) {
            const auto field = static_cast<int>(magnitude >> mantissa_bits);
            const int binade = field > 0 ? field - 1 : 0;
            const uint32_t units = magnitude - (static_cast<uint32_t>(binade) << mantissa_bits);
            value = units * power_of_two(min_exponent() + binade - mantissa_bits);
        } else if (encoding != Encoding::ieee || magnitude != largest_code() + 1) {
            return __builtin_bit_cast(double, ~uint64_t{0});
        }
        return code != magnitude ? -value : value;
    }

    /// Rounds to nearest even. What is too large becomes infinity, or else NaN, or else the largest
    /// number; an integer wraps.
    TILECAST_ANYWHERE uint32_t encode(double value) const {
        if (is_integer()) {
            const auto excess = static_cast<uint32_t>(static_cast<int64_t>(round_to_whole(value)) + sign());
            return (excess & (2 * sign() - 1)) ^ flipped_bit();
        }
        const uint32_t nan = encoding == Encoding::fnuz ? sign() : sign() - 1;
        if (value != value) return nan;
        const auto raw = __builtin_bit_cast(uint64_t, value);
        const uint32_t sign_bit = raw >> 63 != 0 ? sign() : 0;
        const int exponent = static_cast<int>(raw >> 52 & 0x7ff) - 1023;
        const int binade = exponent > min_exponent() ? exponent - min_exponent() : 0;
        const double units =
            __builtin_bit_cast(double, raw << 1 >> 1) * power_of_two(mantissa_bits - min_exponent() - binade);
        const uint32_t magnitude = binade >= (1 << exponent_bits) - 1
                                       ? sign()
                                       : (static_cast<uint32_t>(binade) << mantissa_bits) +
                                             static_cast<uint32_t>(round_to_whole(units));
        if (magnitude > largest_code() && encoding == Encoding::saturating) return sign_bit | largest_code();
        if (magnitude > largest_code())
            return encoding == Encoding::ieee ? sign_bit | (largest_code() + 1) : nan;
        return magnitude == 0 && encoding == Encoding::fnuz ? 0 : sign_bit | magnitude;
    }

    TILECAST_ANYWHERE double round(double value) const { return decode(encode(value)); }

    // Four-bit elements lie two to a byte, the first in the high half if they are integers.
    TILECAST_ANYWHERE bool is_high_half(int64_t index) const { return (index % 2 == 0) == is_integer(); }

    TILECAST_ANYWHERE uint32_t load_code(const void* array, int64_t index) const {
        const uint8_t* const at = static_cast<const uint8_t*>(array) + index * bits() / 8;
        if (bits() == 4) return is_high_half(index) ? at[0] >> 4 : at[0] & 15;
        uint32_t code = 0;
        for (int shift = 0; shift < bits(); shift += 8) code |= static_cast<uint32_t>(at[shift / 8]) << shift;
        return code;
    }

    TILECAST_ANYWHERE void store_code(void* array, int64_t index, uint32_t code) const {
        uint8_t* const at = static_cast<uint8_t*>(array) + index * bits() / 8;
        if (bits() == 4) code = is_high_half(index) ? code << 4 | (at[0] & 15) : (at[0] & 0xf0) | code;
        for (int shift = 0; shift < bits(); shift += 8) at[shift / 8] = static_cast<uint8_t>(code >> shift);
    }

    TILECAST_ANYWHERE double load(const void* array, int64_t index) const {
        return decode(load_code(array, index));
    }
    TILECAST_ANYWHERE void store(void* array, int64_t index, double value) const {
        store_code(array, index, encode(value));
    }

    /// The bit in which an integer's code differs from its excess code.
    TILECAST_ANYWHERE uint32_t flipped_bit() const { return encoding == Encoding::excess ? 0 : sign(); }
};

/// E8M0 has no sign, and so is no Format.
TILECAST_ANYWHERE double decode_e8m0(uint32_t code) {
    return code == 255 ? __builtin_bit_cast(double, ~uint64_t{0})
                       : power_of_two(static_cast<int>(code) - 127);
}

/// Element `index` of the sequence `seed`: uniform in [-1, 1), by SplitMix64's mixing function.
/// What would be subnormal in fp16 is zero instead, as gfx90a would take it for zero anyway.
TILECAST_ANYWHERE double uniform(uint64_t seed, uint64_t index) {
    uint64_t x = ((seed << 44) + index + 1) * 0x9e3779b97f4a7c15U;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9U;
    x = (x ^ x >> 27) * 0x94d049bb133111ebU;
    const double value = static_cast<double>((x ^ x >> 31) >> 11) * 0x1p-52 - 1;
    return value > -0x1p-14 && value < 0x1p-14 ? 0 : value;
}

/// The same, among the whole numbers from -reach to reach - 1.
TILECAST_ANYWHERE double uniform_whole(uint64_t seed, uint64_t index, int reach) {
    return static_cast<double>(static_cast<int>((uniform(seed, index) + 1) * reach) - reach);
}

}  // namespace tilecast::support
