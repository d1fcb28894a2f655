// Converting int4 for a register operand: see register_operand.hpp.
#pragma once

#include <tilecast/ops/gemm/weights/int4_scale.hpp>

namespace tilecast {

/// The integer unit's rate bounds small tiles, so the nibbles are not shifted: each keeps its place in a copy
/// of the byte, among bits that make it a number, and a multiply-add takes those away again.
///
/// In bf16 the high nibble reaches the exponent, and only subnormals count evenly across it. The largest
/// factor then leaves a quarter of the value.
template <class T>
struct Int4Operand {
    /// What unscaled() falls short by.
    static constexpr float shortfall = same_type<T, bf16> ? 4 : 1;

    static constexpr int groups = 1;
    using Loaded = Int4Scale;

    /// A group's scale and zero point, as pairs that are ready for use.
    struct alignas(8) Terms {
        unsigned scales, offsets;
    };

    static TILECAST_DEVICE Terms terms(unsigned scale_bits, unsigned zero_point) {
        constexpr unsigned fours = 0x40804080;
        const unsigned scales = in_each_half(scale_bits);
        return {same_type<T, bf16> ? arch::multiply_pairs<T>(scales, fours) : scales, offsets(zero_point)};
    }

    /// `bytes` has the byte in both halves.
    static TILECAST_DEVICE unsigned unscaled(unsigned bytes) {
        return less_offsets(bytes, same_type<T, fp16> ? offsets(usual_zero_point) : 0xc208c000);
    }
    static TILECAST_DEVICE unsigned scaled(unsigned bytes, Terms terms) {
        return arch::multiply_pairs<T>(less_offsets(bytes, terms.offsets), terms.scales);
    }

    // In bf16 with the usual zero point, one multiply-add does it all, with the same rounding: both nibbles
    // are subnormals, and 8 × scale is exact. The factors would overflow unless all were so much smaller.
    static constexpr bool has_fast_path = same_type<T, bf16>, has_outliers = false;
    static constexpr float fast_path_shortfall = 0x1p32F;

    static TILECAST_DEVICE Terms fast_path_terms(unsigned scale_bits) {
        // (2^97, 2^101), and -2^-29
        const unsigned scales = in_each_half(scale_bits);
        return {arch::multiply_pairs<T>(scales, 0x72007000), arch::multiply_pairs<T>(scales, 0xb100b100)};
    }
    static TILECAST_DEVICE unsigned scaled_by_fast_path(unsigned bytes, Terms terms) {
        return arch::multiply_add_pairs<T>(bytes & 0x000f00f0, terms.scales, terms.offsets);
    }

    /// For the fast path wherever it applies.
    static TILECAST_DEVICE Terms terms_of(const Int4Scale& group) {
        if (has_fast_path && group.has_zero == 0) return fast_path_terms(group.scale_bits);
        return terms(group.scale_bits, group.zero_point());
    }
    static TILECAST_DEVICE Terms of_group(Terms terms, unsigned /*group*/) { return terms; }

    template <bool Scaled, bool FastPath>
    static TILECAST_DEVICE unsigned convert(unsigned word, unsigned byte, const Terms& terms) {
        const unsigned bytes = arch::pick_bytes(word, 0, in_each_byte(byte));
        return FastPath ? scaled_by_fast_path(bytes, terms) : Scaled ? scaled(bytes, terms) : unscaled(bytes);
    }
    template <bool Scaled, bool FastPath>
    static constexpr float remaining_factor = FastPath ? fast_path_shortfall
                                              : Scaled ? 1
                                                       : shortfall;

private:
    /// In fp16 (64 + z, 1024 + z), and in bf16 (-z / 4, -32 - z / 4).
    static TILECAST_DEVICE unsigned offsets(unsigned zero_point) {
        if constexpr (same_type<T, fp16>) return 0x64005400 + zero_point * 0x00010010;
        const float quarter = static_cast<float>(zero_point) / -4;
        return arch::pack<bf16>(quarter, quarter - 32);
    }

    static TILECAST_DEVICE unsigned less_offsets(unsigned bytes, unsigned offsets) {
        if constexpr (same_type<T, fp16>) {
            // (64 + high, 1024 + low) - offsets
            return arch::subtract_pairs<fp16>(arch::pick_bits(0x000f00f0, bytes, 0x64005400), offsets);
        } else {
            // (high / 2^129, 128 + low) × (2^127, 1/4) + offsets
            return arch::multiply_add_pairs<bf16>(arch::pick_bits(0x000f00f0, bytes, 0x43000000), 0x3e807f00,
                                                  offsets);
        }
    }
};

}  // namespace tilecast
