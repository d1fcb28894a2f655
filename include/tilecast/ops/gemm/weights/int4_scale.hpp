// The scales and zero points of an int4 B's groups.
#pragma once

#include <tilecast/ops/gemm/operand.hpp>
#include <tilecast/ops/gemm/scales.hpp>
#include <tilecast/tile/widen.hpp>

namespace tilecast {

/// Stands in for Widen on one group's weights: scale × (nibble - zero point), rounded to nearest even in
/// `To`.
template <class To>
class Int4Dequantize {
    static_assert(sizeof(To) == 2);

public:
    Int4Dequantize() = default;
    TILECAST_DEVICE Int4Dequantize(unsigned scale_bits, unsigned zero_point)
        : zero_point_(zero_point), scales_(zip_halves(scale_bits << 16, scale_bits << 16, true)) {}

    TILECAST_DEVICE void settle() {
        arch::settle(zero_point_);
        arch::settle(scales_);
    }

    template <class From, class>
    TILECAST_DEVICE unsigned operator()(unsigned word, int index) const {
        static_assert(same_type<From, int4x2>);
        return arch::multiply_pairs<To>(widen_int4<To>(word, index, zero_point_), scales_);
    }

private:
    unsigned zero_point_, scales_;
};

/// Where no instruction rounds to bf16, an addition does: 2^16 times a product has its last place where bf16
/// has the product's. That would overflow for a scale from 2^100 on, whose products are truncated instead.
template <class To>
    requires(widens_in_fp32<To>)
class Int4Dequantize<To> {
public:
    Int4Dequantize() = default;
    TILECAST_DEVICE Int4Dequantize(unsigned scale_bits, unsigned zero_point) {
        const float scale = arch::unpack<bf16>(scale_bits, false);
        const float rounder =
            !arch::rounds_to_bf16 && __builtin_fabsf(scale) < 0x1p100F ? scale * 0x1p16F : 0;
        terms_ = Floats<2>{-static_cast<float>(zero_point), arch::rounds_to_bf16 ? scale : rounder + scale};
        rounders_ = Floats<2>{rounder, rounder};
    }

    TILECAST_DEVICE void settle() {
        arch::settle(terms_);
        if constexpr (!arch::rounds_to_bf16) arch::settle(rounders_);
    }

    template <class From, class>
    TILECAST_DEVICE unsigned operator()(unsigned word, int index) const {
        static_assert(same_type<From, int4x2>);
        const Floats<2> products =
            int4_as_fp32(word, index, terms_[0], [&](Floats<2> values) TILECAST_INLINE {
                const Floats<2> scaled = arch::multiply(values, Floats<2>{terms_[1], terms_[1]});
                return arch::rounds_to_bf16
                           ? scaled
                           : arch::multiply_add(values, Floats<2>{-rounders_[0], -rounders_[1]}, scaled);
            });
        return arch::rounds_to_bf16 ? arch::pack<bf16>(products[0], products[1])
                                    : cut_to_bf16(products[0], products[1]);
    }

private:
    // A packed instruction names a pair of registers even if it uses one, and waits if the other is loading.
    // So the offset and the factor make one pair, and the rounder another.
    Floats<2> terms_, rounders_;
};

/// One group's scale and zero point, as loaded. Nothing waits for the loads until it is used.
struct Int4Scale {
    static constexpr size_t bytes = sizeof(uint16_t);

    unsigned scale_bits, loaded_zero;
    unsigned has_zero;  ///< as a bool, clang would pack all three into bytes as soon as they are loaded

    static TILECAST_DEVICE Int4Scale at(const ScaleGrid& grid, unsigned index) {
        const bool has_zero = grid.zero_points != nullptr;
        return {arch::load_global<uint16_t>(grid.data + bytes * index),
                has_zero ? arch::load_global<uint8_t>(reinterpret_cast<const char*>(grid.zero_points) + index)
                         : 0U,
                has_zero ? 1U : 0U};
    }

    /// As at(), for a main loop, which it spares the branch: with no zero points it reads a byte of the
    /// scales.
    static TILECAST_DEVICE Int4Scale load(const ScaleGrid& grid, unsigned index) {
        const bool has_zero = grid.zero_points != nullptr;
        const char* const zeros = has_zero ? reinterpret_cast<const char*>(grid.zero_points) : grid.data;
        return {arch::load_global<uint16_t>(grid.data + bytes * index),
                arch::load_global<uint8_t>(zeros + index), has_zero ? 1U : 0U};
    }

    TILECAST_DEVICE unsigned zero_point() const { return has_zero != 0 ? loaded_zero : usual_zero_point; }

    template <class To>
    TILECAST_DEVICE Int4Dequantize<To> dequantizer() const {
        // The zero point goes by way of a word's top, as the scale does. Otherwise clang would clear their
        // other bits at the top of the main loop, and wait for the loads there.
        return {scale_bits, arch::pick_bytes(zero_point() << 24, 0, 0x04040403)};
    }
};

}  // namespace tilecast
