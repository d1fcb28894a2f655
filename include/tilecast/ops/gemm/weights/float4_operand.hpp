// Converting MXFP4 or NVFP4 for a register operand: see register_operand.hpp.
#pragma once

#include <tilecast/ops/gemm/weights/float4_scale.hpp>

namespace tilecast {

/// A code's exponent and mantissa go to the bottom of T's exponent and the top of its mantissa. That gives
/// its value, subnormals included, times T's smallest normal number.
///
/// NVFP4's scale makes up for all of that factor that fits. E8M0 has no range to spare: up to 8, as nearly
/// all of a model's are, it makes up for the whole factor. A larger one is an outlier. It is marked by a
/// minus sign, and leaves the factor to a second multiplication.
template <class T, class B>
struct Float4Operand {
    /// Groups are short, so their scales are loaded and converted in pairs.
    static constexpr int groups = 2;
    using Loaded = unsigned;  ///< their two bytes
    using Terms = unsigned;
    static constexpr bool has_fast_path = false, has_outliers = same_type<B, mxfp4x2>;

    static TILECAST_DEVICE Terms terms_of(Loaded codes) {
        static_assert(is_bf16 || !is_mx, "fp16 lacks the range of E8M0");
        if constexpr (is_mx) {
            constexpr unsigned sign = 0x100;  // above an exponent
            const unsigned exponents = zip_bytes(codes, 0, false);
            const unsigned signs = (exponents + in_each_half(sign - first_outlier)) & in_each_half(sign);
            return (exponents + in_each_half(mx_exponent) + signs / sign * (sign - mx_exponent)) << 7;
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
        constexpr unsigned fields = in_each_half(0x8000 | 0x70 << shift);
        const unsigned codes = arch::sign_extend_bytes(word << 4, word, byte) << shift & fields;
        return arch::multiply_pairs<T>(codes, scales);
    }

    static TILECAST_DEVICE bool has_outlier(Terms terms) { return (terms & in_each_half(0x8000)) != 0; }
    static TILECAST_DEVICE unsigned corrected(unsigned converted, Terms scales) {
        constexpr unsigned ones = in_each_half(0x3f80), rest = in_each_half((0x100 + 127 + mx_exponent) << 7);
        // Byte 255 is an infinity so far, and times zero becomes the NaN that it stands for.
        const unsigned factors = arch::multiply_add_pairs<T>(scales, 0, rest);
        return arch::multiply_pairs<T>(converted, static_cast<int>(scales) < 0 ? factors : ones);
    }

private:
    static constexpr bool is_bf16 = same_type<T, bf16>, is_mx = same_type<B, mxfp4x2>;
    static constexpr float bias = is_bf16 ? 0x1p126F : 0x1p14F;
    /// What an E8M0 gains: the exponent of `bias`, less the headroom.
    static constexpr unsigned mx_exponent = 124, first_outlier = 255 - mx_exponent;
    static_assert(0x1p126F / e8m0_headroom == 0x1p124F);
    /// So that e4m3's 448 stays finite.
    static constexpr float shortfall = is_mx ? 1 : is_bf16 ? 0x1p8F : 0x1p7F;

public:
    template <bool Scaled, bool FastPath>
    static constexpr float remaining_factor = shortfall;
};

}  // namespace tilecast
