// The builtin of each of AMD's matrix instructions. arch/emulator/builtins.hpp replaces this file on the CPU.
#pragma once

#include <tilecast/arch/amd/isa.hpp>
#include <tilecast/core/number.hpp>

namespace tilecast::arch::builtin {

/// The same registers, as elements of the type that a builtin declares.
template <class Element, class Operand>
TILECAST_DEVICE auto as(Operand operand) {
    if constexpr (sizeof(Operand) == sizeof(Element)) {
        return bit_cast<Element>(operand);
    } else {
        return bit_cast<Vector<Element, sizeof(Operand) / sizeof(Element)>>(operand);
    }
}

// Every call below depends on a template's parameter, so a clang that lacks the builtin minds only its use.
// clang-format off
// NOLINTBEGIN(readability-braces-around-statements, readability-else-after-return)

template <class T, int M, int K, class Operand, class Accumulators>
TILECAST_DEVICE Accumulators mfma(Operand a, Operand b, Accumulators c) {
    if constexpr (same_type<T, fp32>) {
        const auto x = as<float>(a), y = as<float>(b);
        if constexpr (M == 32 && K == 2) return __builtin_amdgcn_mfma_f32_32x32x2f32(x, y, c, 0, 0, 0);
        if constexpr (M == 16 && K == 4) return __builtin_amdgcn_mfma_f32_16x16x4f32(x, y, c, 0, 0, 0);
    } else if constexpr (same_type<T, fp16>) {
        const auto x = as<_Float16>(a), y = as<_Float16>(b);
        if constexpr (M == 32 && K == 8) return __builtin_amdgcn_mfma_f32_32x32x8f16(x, y, c, 0, 0, 0);
        if constexpr (M == 16 && K == 16) return __builtin_amdgcn_mfma_f32_16x16x16f16(x, y, c, 0, 0, 0);
        if constexpr (M == 32 && K == 16) return __builtin_amdgcn_mfma_f32_32x32x16_f16(x, y, c, 0, 0, 0);
        if constexpr (M == 16 && K == 32) return __builtin_amdgcn_mfma_f32_16x16x32_f16(x, y, c, 0, 0, 0);
    } else if constexpr (same_type<T, bf16>) {
        using Element = Either<sizeof(a) == 8, short, __bf16>;
        const auto x = as<Element>(a), y = as<Element>(b);
        if constexpr (M == 32 && K == 8) return __builtin_amdgcn_mfma_f32_32x32x8bf16_1k(x, y, c, 0, 0, 0);
        if constexpr (M == 16 && K == 16) return __builtin_amdgcn_mfma_f32_16x16x16bf16_1k(x, y, c, 0, 0, 0);
        if constexpr (M == 32 && K == 16) return __builtin_amdgcn_mfma_f32_32x32x16_bf16(x, y, c, 0, 0, 0);
        if constexpr (M == 16 && K == 32) return __builtin_amdgcn_mfma_f32_16x16x32_bf16(x, y, c, 0, 0, 0);
    } else {
        using Element = Either<sizeof(a) == 8, int64_t, int>;
        const auto x = as<Element>(a), y = as<Element>(b);
        if constexpr (same_type<T, int8>) {
            if constexpr (M == 32 && K == 8) return __builtin_amdgcn_mfma_i32_32x32x8i8(x, y, c, 0, 0, 0);
            if constexpr (M == 16 && K == 16) return __builtin_amdgcn_mfma_i32_16x16x16i8(x, y, c, 0, 0, 0);
            if constexpr (M == 32 && K == 16) return __builtin_amdgcn_mfma_i32_32x32x16_i8(x, y, c, 0, 0, 0);
            if constexpr (M == 16 && K == 32) return __builtin_amdgcn_mfma_i32_16x16x32_i8(x, y, c, 0, 0, 0);
            if constexpr (M == 32 && K == 32) return __builtin_amdgcn_mfma_i32_32x32x32_i8(x, y, c, 0, 0, 0);
            if constexpr (M == 16 && K == 64) return __builtin_amdgcn_mfma_i32_16x16x64_i8(x, y, c, 0, 0, 0);
        } else if constexpr (sizeof(a) == 32) {
            // With scales that are the constant 0, clang picks the instruction that has none.
            constexpr int format = T::exponent_bits == 4 ? 0 : 1;
            if constexpr (M == 32) return __builtin_amdgcn_mfma_scale_f32_32x32x64_f8f6f4(x, y, c, format, format, 0, 0, 0, 0);
            if constexpr (M == 16) return __builtin_amdgcn_mfma_scale_f32_16x16x128_f8f6f4(x, y, c, format, format, 0, 0, 0, 0);
        } else if constexpr (T::exponent_bits == 4) {
            if constexpr (M == 32) return __builtin_amdgcn_mfma_f32_32x32x16_fp8_fp8(x, y, c, 0, 0, 0);
            if constexpr (M == 16) return __builtin_amdgcn_mfma_f32_16x16x32_fp8_fp8(x, y, c, 0, 0, 0);
        } else {
            if constexpr (M == 32) return __builtin_amdgcn_mfma_f32_32x32x16_bf8_bf8(x, y, c, 0, 0, 0);
            if constexpr (M == 16) return __builtin_amdgcn_mfma_f32_16x16x32_bf8_bf8(x, y, c, 0, 0, 0);
        }
    }
}

template <Isa Set, class T, class Operand, class Accumulators>
TILECAST_DEVICE Accumulators wmma(Operand a, Operand b, Accumulators c) {
    using Element = Either<same_type<T, fp16>, _Float16, Either<same_type<T, bf16>, short, int>>;
    const auto x = as<Element>(a), y = as<Element>(b);
    [[maybe_unused]] constexpr bool with_sign = true, clamps = false;
    if constexpr (Set == Isa::rdna3) {
        if constexpr (same_type<T, fp16>) return __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(x, y, c);
        if constexpr (same_type<T, bf16>) return __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32(x, y, c);
        if constexpr (same_type<T, int8>) return __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32(with_sign, x, with_sign, y, c, clamps);
    } else {
        if constexpr (same_type<T, fp16>) return __builtin_amdgcn_wmma_f32_16x16x16_f16_w32_gfx12(x, y, c);
        if constexpr (same_type<T, bf16>) return __builtin_amdgcn_wmma_f32_16x16x16_bf16_w32_gfx12(x, y, c);
        if constexpr (same_type<T, int8>) return __builtin_amdgcn_wmma_i32_16x16x16_iu8_w32_gfx12(with_sign, x, with_sign, y, c, clamps);
        if constexpr (same_type<T, e4m3>) return __builtin_amdgcn_wmma_f32_16x16x16_fp8_fp8_w32_gfx12(x, y, c);
        if constexpr (same_type<T, e5m2>) return __builtin_amdgcn_wmma_f32_16x16x16_bf8_bf8_w32_gfx12(x, y, c);
    }
}

// NOLINTEND(readability-braces-around-statements, readability-else-after-return)
// clang-format on

/// c + a · b, by the M x M x K instruction that `Set` has for elements of type T.
template <Isa Set, class T, int M, int K, class Operand, class Accumulators>
TILECAST_DEVICE Accumulators matrix(Operand a, Operand b, Accumulators c) {
    if constexpr (is_rdna(Set)) {
        return wmma<Set, T>(a, b, c);
    } else {
        return mfma<T, M, K>(a, b, c);
    }
}

/// The same by CDNA 4's scaled instruction, with the E8M0 scales in one byte of their words. A scale that
/// is the constant 0 would select the instruction without any.
template <class OfA, class OfB, int M, int K, int Byte, class A, class B, class Accumulators>
TILECAST_DEVICE Accumulators scaled_matrix(A a, B b, Accumulators c, unsigned a_scales, unsigned b_scales) {
    constexpr int e2m1 = 4, a_format = is_float4<OfA> ? e2m1 : 0, b_format = is_float4<OfB> ? e2m1 : 0;
    // The builtin takes eight words, and reads only four of E2M1.
    const auto padded = [](auto operand) TILECAST_INLINE {
        Vector<int, 8> words{};
        TILECAST_UNROLL
        for (unsigned i = 0; i < sizeof(operand) / 4; ++i) words[i] = static_cast<int>(operand[i]);
        return words;
    };
    if constexpr (M == 32) {
        return __builtin_amdgcn_mfma_scale_f32_32x32x64_f8f6f4(padded(a), padded(b), c, a_format, b_format,
                                                               Byte, a_scales, Byte, b_scales);
    } else {
        return __builtin_amdgcn_mfma_scale_f32_16x16x128_f8f6f4(padded(a), padded(b), c, a_format, b_format,
                                                                Byte, a_scales, Byte, b_scales);
    }
}

}  // namespace tilecast::arch::builtin
