// Exact conversions to a wider type, for the types that the target's MMAs do not take.
#pragma once

#include <tilecast/arch/arch.hpp>
#include <tilecast/core/number.hpp>

namespace tilecast {

/// How many times the bytes of `From` grow as `To`.
template <class From, class To>
inline constexpr int growth = bits_of<To> / bits_of<From>;

TILECAST_HOST_DEVICE constexpr unsigned in_each_byte(unsigned bits) { return bits * 0x01010101; }
TILECAST_HOST_DEVICE constexpr unsigned in_each_half(unsigned bits) { return bits * 0x00010001; }

/// Bytes 0 and 1 of both words in turn, or else their bytes 2 and 3.
TILECAST_DEVICE unsigned zip_bytes(unsigned even, unsigned odd, bool upper) {
    return arch::pick_bytes(even, odd, upper ? 0x07030602 : 0x05010400);
}

/// Half 0 of both words, or else their half 1.
TILECAST_DEVICE unsigned zip_halves(unsigned even, unsigned odd, bool upper) {
    return arch::pick_bytes(even, odd, upper ? 0x07060302 : 0x05040100);
}

/// Two of the four 8-bit floats in `codes`, as fp16. Their fields move to where fp16 has them, and a
/// multiplication makes up for the other bias, in subnormals too.
template <class From>
TILECAST_DEVICE unsigned float8_as_fp16(unsigned codes, bool upper) {
    static_assert(From::exponent_bits == 4 || From::exponent_bits == 5);
    constexpr unsigned signs = in_each_byte(0x80), fp16_bias = 15, fp16_fraction_bits = 10;
    constexpr unsigned factors = in_each_half((2 * fp16_bias - From::bias) << fp16_fraction_bits);
    if constexpr (same_type<From, e5m2>) return zip_bytes(0, codes, upper);

    const unsigned magnitudes = codes & ~signs;
    const unsigned nans =
        signs & (From::fnuz ? codes & ~(magnitudes + ~signs) : magnitudes + in_each_byte(1));
    if constexpr (From::exponent_bits == 4) {
        // Shifted right, a NaN's top bit completes fp16's largest exponent.
        const unsigned fields = magnitudes | (From::fnuz ? nans | (nans - (nans >> 7)) : nans);
        const unsigned halves = zip_bytes(0, fields, upper) >> 1 | zip_bytes(0, codes & signs, upper);
        return arch::multiply_pairs<fp16>(halves, factors);
    } else {
        // The largest exponent is an ordinary one here, so large numbers are halved in their bits.
        const unsigned large = zip_bytes(0, codes >> 4 & in_each_byte(0x04), upper);
        const unsigned halves = zip_bytes(0, codes | (nans - (nans >> 7)), upper);
        return arch::multiply_pairs<fp16>(halves - large, factors + large);
    }
}

/// For each byte of the result, the 8-bit float of `first` - 8, `first` + 1 - 8, and so on.
template <class To>
consteval unsigned float8_integers(int first) {
    unsigned codes = 0;
    for (int i = 0; i < 4; ++i) {
        const int value = first + i - 8, magnitude = value < 0 ? -value : value;
        if (value == 0) continue;
        const int exponent = 31 - __builtin_clz(magnitude);
        const int code =
            ((To::bias + exponent - 1) << To::fraction_bits) + (magnitude << To::fraction_bits >> exponent);
        codes |= static_cast<unsigned>(code | (value < 0 ? 0x80 : 0)) << 8 * i;
    }
    return codes;
}

/// Word `index` of four int4 values, given as a nibble in each byte. Only 16 bits take another zero point.
template <class To>
TILECAST_DEVICE unsigned nibbles_as(unsigned nibbles, int index, unsigned zero_point) {
    if constexpr (sizeof(To) == 2) {
        // From this number on, the format counts in ones.
        constexpr unsigned base = same_type<To, fp16> ? 0x64 : 0x43;
        return arch::subtract_pairs<To>(zip_bytes(nibbles, in_each_byte(base), index != 0),
                                        in_each_half(base << 8 | zero_point));
    } else if constexpr (same_type<To, int8>) {
        return (nibbles + in_each_byte(0x80 - 8)) ^ in_each_byte(0x80);
    } else {
        constexpr unsigned table[] = {float8_integers<To>(0), float8_integers<To>(4), float8_integers<To>(8),
                                      float8_integers<To>(12)};
        const unsigned entries = nibbles & in_each_byte(7);
        return arch::pick_bytes(arch::pick_bytes(table[0], table[1], entries),
                                arch::pick_bytes(table[2], table[3], entries),
                                (nibbles & in_each_byte(8)) >> 1 | 0x03020100);
    }
}

/// Whether 4-bit weights become `To` by way of fp32, for want of arithmetic on pairs of `To`.
template <class To>
inline constexpr bool widens_in_fp32 = same_type<To, bf16> && !arch::has_bf16_arithmetic;

/// The low nibbles of two bytes, plus `offset`: of bytes 0 and 1, or of the `upper` two.
TILECAST_DEVICE Floats<2> nibbles_as_fp32(unsigned word, bool upper, float offset) {
    const unsigned nibbles = word & in_each_byte(0xf);
    if constexpr (arch::has_float8_to_fp32) {
        // e4m3 counts evenly through its subnormals and its first binade.
        constexpr float unit = 1 << (arch::NativeE4m3::bias + arch::NativeE4m3::fraction_bits - 1);
        return arch::multiply_add(arch::float8_to_fp32(nibbles, upper), Floats<2>{unit, unit},
                                  Floats<2>{offset, offset});
    } else {
        const unsigned pair = upper ? nibbles >> 16 : nibbles;
        return {static_cast<float>(pair & 0xff) + offset, static_cast<float>(pair >> 8 & 0xff) + offset};
    }
}

/// The two values in byte `index` of a word, plus `offset` and passed through `change`. That takes a pair of
/// values from two bytes at once, so the compiler shares it between neighbouring indices.
template <class Change>
TILECAST_DEVICE Floats<2> int4_as_fp32(unsigned word, int index, float offset, Change change) {
    const auto value = [&](unsigned nibbles) TILECAST_INLINE {
        return change(nibbles_as_fp32(nibbles, index >= 2, offset))[index % 2];
    };
    return {value(word >> 4), value(word)};
}

/// For two numbers that bf16 holds exactly.
TILECAST_DEVICE unsigned cut_to_bf16(float low, float high) {
    return zip_halves(bit_cast<unsigned>(low), bit_cast<unsigned>(high), true);
}

template <class To>
TILECAST_DEVICE unsigned widen_int4(unsigned word, int index, unsigned zero_point = usual_zero_point) {
    if constexpr (widens_in_fp32<To>) {
        const Floats<2> values = int4_as_fp32(word, index, -static_cast<float>(zero_point),
                                              [](Floats<2> pair) TILECAST_INLINE { return pair; });
        return cut_to_bf16(values[0], values[1]);
    } else {
        constexpr int words = sizeof(To);  // of four values
        const unsigned first = word >> 4 & in_each_byte(0xf), second = word & in_each_byte(0xf);
        return nibbles_as<To>(zip_bytes(first, second, index >= words), index % words, zero_point);
    }
}

/// Two of the four int8 in `codes`, as fp16.
TILECAST_DEVICE unsigned int8_as_fp16(unsigned codes, bool upper) {
    constexpr unsigned base = 0x64;  // from 1024 on, fp16 counts in ones
    return arch::subtract_pairs<fp16>(zip_bytes(codes ^ in_each_byte(0x80), in_each_byte(base), upper),
                                      in_each_half(base << 8 | 0x80));
}

/// Taken for an exponent alone, 0 would give zero for 2^-127, and 255 infinity for NaN.
TILECAST_DEVICE float e8m0_as_fp32(unsigned code) {
    constexpr unsigned top_of_fraction = 1 << 22;
    return bit_cast<float>(code << 23 | (code - 1 >= 254 ? top_of_fraction : 0));
}

/// Four of the eight E2M1 codes in a word: the lower or the upper ones, each in the low nibble of a byte.
class Float4Codes {
public:
    /// One byte of the 16-bit number for each of the eight magnitudes.
    using Table = Words<2>;

    TILECAST_DEVICE Float4Codes(unsigned word, bool upper) : nibbles_(zip_bytes(word, word >> 4, upper)) {}

    TILECAST_DEVICE unsigned look_up(Table table) const {
        return arch::pick_bytes(table[0], table[1], nibbles_ & in_each_byte(7));
    }
    TILECAST_DEVICE unsigned signs() const { return nibbles_ << 4 & in_each_byte(0x80); }

private:
    unsigned nibbles_;
};

template <class To>
TILECAST_DEVICE unsigned widen_float4(unsigned word, int index) {
    using Table = Float4Codes::Table;
    constexpr bool is_fp16 = same_type<To, fp16>;
    // 0, 0.5, 1, 1.5, 2, 3, 4 and 6
    const Float4Codes codes(word, index >= 2);
    const unsigned high =
        codes.look_up(is_fp16 ? Table{0x3e3c3800, 0x46444240} : Table{0x3f3f3f00, 0x40404040});
    const unsigned low = is_fp16 ? 0 : codes.look_up(Table{0xc0800000, 0xc0804000});
    return zip_bytes(low, high | codes.signs(), index % 2 != 0);
}

/// The values in `word`, as `To`, fill growth<From, To> words. This is the one at `index`.
template <class From, class To>
TILECAST_DEVICE unsigned widen(unsigned word, int index) {
    if constexpr (same_type<From, To>) {
        return word;
    } else if constexpr (same_type<From, int4x2>) {
        return widen_int4<To>(word, index);
    } else if constexpr (is_float4<From>) {
        return widen_float4<To>(word, index);
    } else if constexpr (same_type<To, bf16>) {
        const unsigned halves = widen<From, fp16>(word, index);
        return cut_to_bf16(arch::unpack<fp16>(halves, false), arch::unpack<fp16>(halves, true));
    } else if constexpr (same_type<From, int8>) {
        return int8_as_fp16(word, index != 0);
    } else {
        static_assert(is_float8<From> && same_type<To, fp16>);
        return float8_as_fp16<From>(word, index != 0);
    }
}

/// widen() as a function object.
struct Widen {
    template <class From, class To>
    TILECAST_DEVICE unsigned operator()(unsigned word, int index) const {
        return widen<From, To>(word, index);
    }
};

}  // namespace tilecast
