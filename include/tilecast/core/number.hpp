// Number formats. They only name and hold bits: arithmetic happens in matrix instructions and in fp32.
#pragma once

#include <tilecast/core/compiler.hpp>

#include <stdint.h>

namespace tilecast {

using fp32 = float;
using int32 = int32_t;
using int8 = int8_t;

struct fp16 {
    uint16_t bits;
};

struct bf16 {
    uint16_t bits;
};

/// OCP's formats have the usual bias. e5m2 has infinities and NaNs as fp16 does, and e4m3 only the NaN of
/// all ones. An `Fnuz` format's bias is one more, and its one NaN has the bits of -0.
template <int ExponentBits, bool Fnuz>
struct Float8 {
    static constexpr int exponent_bits = ExponentBits, fraction_bits = 7 - ExponentBits;
    static constexpr int bias = (1 << (ExponentBits - 1)) - (Fnuz ? 0 : 1);
    static constexpr bool fnuz = Fnuz;

    uint8_t bits;
};
using e4m3 = Float8<4, false>;
using e5m2 = Float8<5, false>;
using e4m3fnuz = Float8<4, true>;
using e5m2fnuz = Float8<5, true>;

template <class T>
inline constexpr bool is_float8 = requires { T::fnuz; };

/// Two neighbours along K, the first in the high nibble. Each nibble is its value plus a zero point.
struct int4x2 {
    static constexpr int value_bits = 4;

    uint8_t bits;
};

/// Two E2M1 floats that are neighbours along K, the first in the low nibble. `Group` of them share a scale.
template <int Group>
struct Float4x2 {
    static constexpr int value_bits = 4, group = Group;

    uint8_t bits;
};
using mxfp4x2 = Float4x2<32>;  ///< with E8M0 scales
using nvfp4x2 = Float4x2<16>;  ///< with e4m3 scales

/// An e4m3, of which each 32 along K share an E8M0 scale.
struct mxfp8 : e4m3 {};

template <class T>
inline constexpr bool has_e8m0_scales = same_type<T, mxfp4x2> || same_type<T, mxfp8>;
template <class T>
inline constexpr bool is_float4 = same_type<T, mxfp4x2> || same_type<T, nvfp4x2>;

/// The zero point of int4 values that come without one.
inline constexpr unsigned usual_zero_point = 8;

/// How many values along K share a scale in the block-scaled 8-bit formats.
inline constexpr int scale_block = 128;

/// The width of one value. A type that packs several values into a byte gives it as `value_bits`.
template <class T>
inline constexpr int bits_of = 8 * sizeof(T);
template <class T>
    requires(T::value_bits > 0)
inline constexpr int bits_of<T> = T::value_bits;

template <class T>
inline constexpr int values_in = 8 * sizeof(T) / bits_of<T>;
template <class T>
inline constexpr bool is_packed = (values_in<T> > 1);

/// The type in which an MMA accumulates products of T.
template <class T>
using AccumulatorOf = Either<same_type<T, int8>, int32, fp32>;

/// The unsigned integer of T's size.
template <class T>
using BitsOf = Either<sizeof(T) == 1, uint8_t, Either<sizeof(T) == 2, uint16_t, uint32_t>>;

inline constexpr float log2_e = 1.44269504F, ln_2 = 0.693147181F;

}  // namespace tilecast
