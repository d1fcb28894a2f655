// The emulator's own statement of the matrix instructions. It shares nothing with the kernels' tables of
// lane layouts, so a mistake in those gives a wrong product.
#pragma once

#include <tilecast/arch/amd/isa.hpp>

namespace tilecast::emulator {

using arch::Isa;

constexpr unsigned bit_of(Isa isa) { return 1U << static_cast<int>(isa); }

/// Sets of instruction sets.
namespace isas {
constexpr unsigned cdna3 = bit_of(Isa::cdna3), cdna4 = bit_of(Isa::cdna4);
constexpr unsigned cdna = bit_of(Isa::cdna2) | cdna3 | cdna4;
constexpr unsigned rdna3 = bit_of(Isa::rdna3), rdna4 = bit_of(Isa::rdna4);
}  // namespace isas

enum class Format { f16, bf16, e4m3fnuz, e5m2fnuz, i8 };

constexpr int bytes_of(Format format) { return format == Format::f16 || format == Format::bf16 ? 2 : 1; }

/// How a wave holds an operand. Neighbouring lanes hold neighbouring lines: rows of A, columns of B and D.
/// The lanes that share a line are dealt its elements in turn, `run` at a time. If they have room for more
/// than the line, the later lanes hold copies.
struct LaneLayout {
    int elements;  ///< in each lane
    int run;
};

/// D[m,n] += A[m,k] · B[k,n]. D is int32 for integer inputs, and fp32 otherwise.
struct MatrixInstruction {
    const char* name;  ///< as the newest of its instruction sets spells it
    unsigned isas;
    int m, n, k;
    Format a, b;
    LaneLayout inputs, sums;

    [[nodiscard]] constexpr int lanes() const { return m * n / sums.elements; }
    [[nodiscard]] constexpr bool is_in(Isa isa) const { return (isas & bit_of(isa)) != 0; }
};

inline constexpr MatrixInstruction matrix_instructions[] = {
    {"v_mfma_f32_32x32x8_f16", isas::cdna, 32, 32, 8, Format::f16, Format::f16, {4, 4}, {16, 4}},
    {"v_mfma_f32_32x32x8_bf16", isas::cdna, 32, 32, 8, Format::bf16, Format::bf16, {4, 4}, {16, 4}},
    {"v_mfma_f32_16x16x16_f16", isas::cdna, 16, 16, 16, Format::f16, Format::f16, {4, 4}, {4, 4}},
    {"v_mfma_f32_16x16x16_bf16", isas::cdna, 16, 16, 16, Format::bf16, Format::bf16, {4, 4}, {4, 4}},
    {"v_mfma_f32_32x32x16_fp8_fp8",
     isas::cdna3,
     32,
     32,
     16,
     Format::e4m3fnuz,
     Format::e4m3fnuz,
     {8, 8},
     {16, 4}},
    {"v_mfma_f32_32x32x16_bf8_bf8",
     isas::cdna3,
     32,
     32,
     16,
     Format::e5m2fnuz,
     Format::e5m2fnuz,
     {8, 8},
     {16, 4}},
    {"v_mfma_f32_16x16x32_fp8_fp8",
     isas::cdna3,
     16,
     16,
     32,
     Format::e4m3fnuz,
     Format::e4m3fnuz,
     {8, 8},
     {4, 4}},
    {"v_mfma_f32_16x16x32_bf8_bf8",
     isas::cdna3,
     16,
     16,
     32,
     Format::e5m2fnuz,
     Format::e5m2fnuz,
     {8, 8},
     {4, 4}},
    {"v_mfma_i32_32x32x16_i8",
     isas::cdna3 | isas::cdna4,
     32,
     32,
     16,
     Format::i8,
     Format::i8,
     {8, 8},
     {16, 4}},
    {"v_mfma_i32_16x16x32_i8", isas::cdna3 | isas::cdna4, 16, 16, 32, Format::i8, Format::i8, {8, 8}, {4, 4}},
    {"v_mfma_f32_32x32x16_f16", isas::cdna4, 32, 32, 16, Format::f16, Format::f16, {8, 8}, {16, 4}},
    {"v_mfma_f32_32x32x16_bf16", isas::cdna4, 32, 32, 16, Format::bf16, Format::bf16, {8, 8}, {16, 4}},
    {"v_mfma_f32_16x16x32_f16", isas::cdna4, 16, 16, 32, Format::f16, Format::f16, {8, 8}, {4, 4}},
    {"v_mfma_f32_16x16x32_bf16", isas::cdna4, 16, 16, 32, Format::bf16, Format::bf16, {8, 8}, {4, 4}},
    {"v_wmma_f32_16x16x16_f16", isas::rdna3, 16, 16, 16, Format::f16, Format::f16, {16, 16}, {8, 1}},
    {"v_wmma_f32_16x16x16_bf16", isas::rdna3, 16, 16, 16, Format::bf16, Format::bf16, {16, 16}, {8, 1}},
    {"v_wmma_f32_16x16x16_f16", isas::rdna4, 16, 16, 16, Format::f16, Format::f16, {8, 4}, {8, 8}},
    {"v_wmma_f32_16x16x16_bf16", isas::rdna4, 16, 16, 16, Format::bf16, Format::bf16, {8, 4}, {8, 8}},
};

/// The instruction's row. A name that has none does not compile.
consteval int instruction_named(const char* name) {
    int row = 0;
    while (__builtin_strcmp(matrix_instructions[row].name, name) != 0) ++row;
    return row;
}

/// The same, for a name whose meaning depends on the instruction set.
consteval int instruction_named(const char* name, Isa isa) {
    int row = 0;
    while (__builtin_strcmp(matrix_instructions[row].name, name) != 0 || !matrix_instructions[row].is_in(isa))
        ++row;
    return row;
}

}  // namespace tilecast::emulator
