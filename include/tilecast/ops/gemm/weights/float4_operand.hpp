// Converting MXFP4 or NVFP4 for a register operand: see register_operand.hpp.
#pragma once

#include <tilecast/ops/gemm/weights/float4_scale.hpp>

namespace tilecast {

/// A code's exponent and mantissa go to the bottom of T's exponent and the top of its mantissa. That gives
/// its value, subnormals included, times T's smallest normal number.
///
/// NVFP4's scale makes up for all of that factor that fits. E8M0 has no range to spare, and so takes a
/// multiplication of its own.
template <class T, class B>
struct Float4Operand {
    /// Groups are short, so their scales are loaded and converted in pairs.
    static constexpr int groups = 2;
    using Loaded = unsigned;  ///< their two bytes
    using Terms = unsigned;
    static constexpr bool has_fast_path = false;

    static TILECAST_DEVICE Terms terms_of(Loaded codes) {
        static_assert(is_bf16 || !is_mx, "fp16 lacks the range of E8M0");
        if constexpr (is_mx) {
            // As an exponent alone, 0 is zero for 2^-127. 255 is infinity, which the subtraction makes a NaN.
            constexpr unsigned least = in_each_half(0x0040), minus_three_quarters = in_each_half(0xbf40);
            static_assert(e8m0_headroom == 4);
            const unsigned scales = arch::larger_bf16_pairs(zip_bytes(codes, 0, false) << 7, least);
            return arch::multiply_add_pairs<T>(scales, minus_three_quarters, scales);
        } else {
            const unsigned scales = float8_as_fp16<e4m3>(codes, false);
            return arch::pack<T>(arch::unpack<fp16>(scales, false) * (bias / shortfall),
                                 arch::unpack<fp16>(scales, true) * (bias / shortfall));
        }
    }
    static TILECAST_DEVICE Terms of_group(Terms pair, unsigned group) {
        return arch::half_twice(pair, group % 2 != 0);
    }

    template <bool Scaled, bool FastPath>
    static TILECAST_DEVICE unsigned convert(unsigned word, unsigned byte, Terms scales) {
        constexpr int shift = is_bf16 ? 2 : 5;
        constexpr unsigned fields = in_each_half(0x8000 | 0x70 << shift), biases = in_each_half(0x7e80);
        const unsigned codes = arch::sign_extend_bytes(word << 4, word, byte) << shift & fields;
        return arch::multiply_pairs<T>(is_mx ? arch::multiply_pairs<T>(codes, biases) : codes, scales);
    }

private:
    static constexpr bool is_bf16 = same_type<T, bf16>, is_mx = same_type<B, mxfp4x2>;
    static constexpr float bias = is_bf16 ? 0x1p126F : 0x1p14F;
    /// So that e4m3's 448 stays finite.
    static constexpr float shortfall = is_mx ? 1 : is_bf16 ? 0x1p8F : 0x1p7F;

public:
    template <bool Scaled, bool FastPath>
    static constexpr float remaining_factor = shortfall;
};

}  // namespace tilecast
