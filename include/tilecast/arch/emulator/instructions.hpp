// The emulator's own statement of the matrix instructions. It shares nothing with the kernels' tables of
// lane layouts, so a mistake in those gives a wrong product.
#pragma once

#include <tilecast/arch/amd/isa.hpp>
#include <tilecast/core/number.hpp>

namespace tilecast::emulator {

using arch::Isa;

constexpr unsigned bit_of(Isa isa) { return 1U << static_cast<int>(isa); }

/// Sets of instruction sets.
namespace isas {
constexpr unsigned cdna2 = bit_of(Isa::cdna2), cdna3 = bit_of(Isa::cdna3), cdna4 = bit_of(Isa::cdna4);
constexpr unsigned cdna = cdna2 | cdna3 | cdna4;
constexpr unsigned rdna3 = bit_of(Isa::rdna3), rdna4 = bit_of(Isa::rdna4);
}  // namespace isas

enum class Format { f32, f16, bf16, e4m3, e5m2, e4m3fnuz, e5m2fnuz, i8, e2m1 };

template <class T>
consteval Format format_of() {
    if constexpr (is_float8<T>) {
        if (T::fnuz) return T::exponent_bits == 4 ? Format::e4m3fnuz : Format::e5m2fnuz;
        return T::exponent_bits == 4 ? Format::e4m3 : Format::e5m2;
    }
    if (is_float4<T>) return Format::e2m1;
    if (same_type<T, fp32>) return Format::f32;
    return same_type<T, int8> ? Format::i8 : same_type<T, fp16> ? Format::f16 : Format::bf16;
}

/// Rounded up.
constexpr int bytes_of(Format format) {
    return format == Format::f32 ? 4 : format == Format::f16 || format == Format::bf16 ? 2 : 1;
}

/// How a wave holds an operand. Neighbouring lanes hold neighbouring lines: rows of A, columns of B and D.
/// The lanes that share a line are dealt its elements in turn, `run` at a time. If they have room for more
/// than the line, the later lanes hold copies.
struct LaneLayout {
    int elements;  ///< in each lane
    int run;
};

/// Lane l's E8M0 scale is for line l % lines, and for the (l / lines)-th 32 of K.
template <class Elements>
struct ScaledOperand {
    Elements elements;
    uint8_t scale;
};

/// D[m,n] += A[m,k] · B[k,n]. D is int32 for integer inputs, and fp32 otherwise.
struct MatrixInstruction {
    const char* name;  ///< as the newest of its instruction sets spells it
    unsigned isas;
    int m, n, k;
    Format format;  ///< of A and B
    LaneLayout inputs, accumulators;
    /// Whether it takes ScaledOperands. Only then may B differ from A.
    bool is_scaled = false;
    Format b_format = format;
    LaneLayout b_inputs = inputs;

    [[nodiscard]] constexpr int lanes() const { return m * n / accumulators.elements; }
    [[nodiscard]] constexpr bool is_in(Isa isa) const { return (isas & bit_of(isa)) != 0; }
};

inline constexpr MatrixInstruction matrix_instructions[] = {
    {"v_mfma_f32_32x32x2_f32", isas::cdna, 32, 32, 2, Format::f32, {1, 1}, {16, 4}},
    {"v_mfma_f32_16x16x4_f32", isas::cdna, 16, 16, 4, Format::f32, {1, 1}, {4, 4}},
    {"v_mfma_f32_32x32x8_f16", isas::cdna, 32, 32, 8, Format::f16, {4, 4}, {16, 4}},
    {"v_mfma_f32_32x32x8_bf16", isas::cdna, 32, 32, 8, Format::bf16, {4, 4}, {16, 4}},
    {"v_mfma_f32_16x16x16_f16", isas::cdna, 16, 16, 16, Format::f16, {4, 4}, {4, 4}},
    {"v_mfma_f32_16x16x16_bf16", isas::cdna, 16, 16, 16, Format::bf16, {4, 4}, {4, 4}},
    {"v_mfma_f32_32x32x16_f16", isas::cdna4, 32, 32, 16, Format::f16, {8, 8}, {16, 4}},
    {"v_mfma_f32_32x32x16_bf16", isas::cdna4, 32, 32, 16, Format::bf16, {8, 8}, {16, 4}},
    {"v_mfma_f32_16x16x32_f16", isas::cdna4, 16, 16, 32, Format::f16, {8, 8}, {4, 4}},
    {"v_mfma_f32_16x16x32_bf16", isas::cdna4, 16, 16, 32, Format::bf16, {8, 8}, {4, 4}},
    {"v_mfma_i32_32x32x8_i8", isas::cdna2, 32, 32, 8, Format::i8, {4, 4}, {16, 4}},
    {"v_mfma_i32_16x16x16_i8", isas::cdna2, 16, 16, 16, Format::i8, {4, 4}, {4, 4}},
    {"v_mfma_i32_32x32x16_i8", isas::cdna3 | isas::cdna4, 32, 32, 16, Format::i8, {8, 8}, {16, 4}},
    {"v_mfma_i32_16x16x32_i8", isas::cdna3 | isas::cdna4, 16, 16, 32, Format::i8, {8, 8}, {4, 4}},
    {"v_mfma_i32_32x32x32_i8", isas::cdna4, 32, 32, 32, Format::i8, {16, 16}, {16, 4}},
    {"v_mfma_i32_16x16x64_i8", isas::cdna4, 16, 16, 64, Format::i8, {16, 16}, {4, 4}},
    {"v_mfma_f32_32x32x16_fp8_fp8", isas::cdna3, 32, 32, 16, Format::e4m3fnuz, {8, 8}, {16, 4}},
    {"v_mfma_f32_32x32x16_bf8_bf8", isas::cdna3, 32, 32, 16, Format::e5m2fnuz, {8, 8}, {16, 4}},
    {"v_mfma_f32_16x16x32_fp8_fp8", isas::cdna3, 16, 16, 32, Format::e4m3fnuz, {8, 8}, {4, 4}},
    {"v_mfma_f32_16x16x32_bf8_bf8", isas::cdna3, 16, 16, 32, Format::e5m2fnuz, {8, 8}, {4, 4}},
    {"v_mfma_f32_32x32x16_fp8_fp8", isas::cdna4, 32, 32, 16, Format::e4m3, {8, 8}, {16, 4}},
    {"v_mfma_f32_32x32x16_bf8_bf8", isas::cdna4, 32, 32, 16, Format::e5m2, {8, 8}, {16, 4}},
    {"v_mfma_f32_16x16x32_fp8_fp8", isas::cdna4, 16, 16, 32, Format::e4m3, {8, 8}, {4, 4}},
    {"v_mfma_f32_16x16x32_bf8_bf8", isas::cdna4, 16, 16, 32, Format::e5m2, {8, 8}, {4, 4}},
    {"v_mfma_f32_32x32x64_f8f6f4", isas::cdna4, 32, 32, 64, Format::e4m3, {32, 16}, {16, 4}},
    {"v_mfma_f32_32x32x64_f8f6f4", isas::cdna4, 32, 32, 64, Format::e5m2, {32, 16}, {16, 4}},
    {"v_mfma_f32_16x16x128_f8f6f4", isas::cdna4, 16, 16, 128, Format::e4m3, {32, 16}, {4, 4}},
    {"v_mfma_f32_16x16x128_f8f6f4", isas::cdna4, 16, 16, 128, Format::e5m2, {32, 16}, {4, 4}},
    {"v_mfma_scale_f32_32x32x64_f8f6f4",
     isas::cdna4,
     32,
     32,
     64,
     Format::e4m3,
     {32, 16},
     {16, 4},
     true,
     Format::e4m3,
     {32, 16}},
    {"v_mfma_scale_f32_32x32x64_f8f6f4",
     isas::cdna4,
     32,
     32,
     64,
     Format::e2m1,
     {32, 32},
     {16, 4},
     true,
     Format::e4m3,
     {32, 16}},
    {"v_mfma_scale_f32_32x32x64_f8f6f4",
     isas::cdna4,
     32,
     32,
     64,
     Format::e2m1,
     {32, 32},
     {16, 4},
     true,
     Format::e2m1,
     {32, 32}},
    {"v_mfma_scale_f32_16x16x128_f8f6f4",
     isas::cdna4,
     16,
     16,
     128,
     Format::e4m3,
     {32, 16},
     {4, 4},
     true,
     Format::e4m3,
     {32, 16}},
    {"v_mfma_scale_f32_16x16x128_f8f6f4",
     isas::cdna4,
     16,
     16,
     128,
     Format::e2m1,
     {32, 32},
     {4, 4},
     true,
     Format::e4m3,
     {32, 16}},
    {"v_mfma_scale_f32_16x16x128_f8f6f4",
     isas::cdna4,
     16,
     16,
     128,
     Format::e2m1,
     {32, 32},
     {4, 4},
     true,
     Format::e2m1,
     {32, 32}},
    {"v_wmma_f32_16x16x16_f16", isas::rdna3, 16, 16, 16, Format::f16, {16, 16}, {8, 1}},
    {"v_wmma_f32_16x16x16_bf16", isas::rdna3, 16, 16, 16, Format::bf16, {16, 16}, {8, 1}},
    {"v_wmma_i32_16x16x16_iu8", isas::rdna3, 16, 16, 16, Format::i8, {16, 16}, {8, 1}},
    {"v_wmma_f32_16x16x16_f16", isas::rdna4, 16, 16, 16, Format::f16, {8, 4}, {8, 8}},
    {"v_wmma_f32_16x16x16_bf16", isas::rdna4, 16, 16, 16, Format::bf16, {8, 4}, {8, 8}},
    {"v_wmma_i32_16x16x16_iu8", isas::rdna4, 16, 16, 16, Format::i8, {8, 8}, {8, 8}},
    {"v_wmma_f32_16x16x16_fp8_fp8", isas::rdna4, 16, 16, 16, Format::e4m3, {8, 8}, {8, 8}},
    {"v_wmma_f32_16x16x16_bf8_bf8", isas::rdna4, 16, 16, 16, Format::e5m2, {8, 8}, {8, 8}},
};

/// The instruction's row. One that the instruction set lacks does not compile.
consteval int find_instruction(Isa isa, Format format, int m, int k) {
    for (int row = 0;; ++row) {
        const MatrixInstruction& instruction = matrix_instructions[row];
        if (instruction.is_in(isa) && !instruction.is_scaled && instruction.format == format &&
            instruction.m == m && instruction.k == k)
            return row;
    }
}

consteval int find_scaled_instruction(Format a, Format b, int m, int k) {
    for (int row = 0;; ++row) {
        const MatrixInstruction& instruction = matrix_instructions[row];
        if (instruction.is_scaled && instruction.format == a && instruction.b_format == b &&
            instruction.m == m && instruction.k == k)
            return row;
    }
}

}  // namespace tilecast::emulator
