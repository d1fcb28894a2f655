// arch/amd/builtins.hpp for the CPU: the same wrappers, each a call to the emulator's engine. Those that can
// break a rule also take the place of the call, for the report.
//
// The target's header declares tilecast::arch::isa and wave_size before it includes this one.
#pragma once

#include <tilecast/arch/emulator/engine.hpp>
#include <tilecast/core/compiler.hpp>

#include <stddef.h>
#include <stdint.h>

namespace tilecast::arch::builtin {

using emulator::Where;

/// What hipLaunchKernel takes to call `Kernel::run(arguments)` in blocks of `Kernel::threads`.
/// It is static because one library may hold targets whose instruction sets differ.
template <class Kernel>
static const void* kernel_address() {
    using Arguments = typename Kernel::Arguments;
    static constexpr emulator::KernelInfo info = [] {
        emulator::KernelInfo kernel{isa, Kernel::threads, wave_size, 0, nullptr, nullptr};
        kernel.run = [](const void* arguments) { Kernel::run(*static_cast<const Arguments*>(arguments)); };
        if constexpr (requires { Kernel::shared_bytes; }) kernel.shared_bytes = Kernel::shared_bytes;
        if constexpr (emulator::ListsRegions<Arguments>)
            kernel.list_regions = emulator::list_regions<Arguments>;
        return kernel;
    }();
    return &info;
}

TILECAST_DEVICE unsigned workitem_id(Where where = {}) { return emulator::lane_index(where); }
TILECAST_DEVICE unsigned workgroup_id(Where where = {}) { return emulator::block_index(where); }
TILECAST_DEVICE unsigned read_first_lane(unsigned value, Where where = {}) {
    emulator::expect_uniform(value, where);
    return value;
}

TILECAST_DEVICE unsigned ds_bpermute_b32(unsigned address, unsigned value, Where where = {}) {
    return emulator::permute(address, value, where);
}

TILECAST_DEVICE void workgroup_barrier(Where where = {}) { emulator::meet_block(where); }
TILECAST_DEVICE void pacing_barrier(Where where = {}) { emulator::pace_block(where); }
TILECAST_DEVICE void wave_barrier(Where where = {}) { emulator::meet_wave(where); }

// Hints to a GPU and its compiler mean nothing here.
template <class Arguments>
TILECAST_DEVICE const Arguments& opaque_kernarg(const Arguments& arguments) {
    return arguments;  // NOLINT(bugprone-return-const-ref-from-parameter): they outlive the kernel
}
template <int Priority>
TILECAST_DEVICE void set_priority() {}
TILECAST_DEVICE void sched_barrier() {}
template <int Mask, int Count>
TILECAST_DEVICE void sched_group_barrier() {}
template <class T>
TILECAST_DEVICE void pin_to_agpr(T& /*value*/) {}
template <class T>
TILECAST_DEVICE void pin_to_vgpr(T& /*value*/) {}
TILECAST_DEVICE void pin_to_sgpr(int& /*value*/) {}
TILECAST_DEVICE void mark_multiply_adds(Where where = {}) { emulator::meet_after_multiply_adds(where); }

template <int Bytes>
TILECAST_DEVICE unsigned lds_allocate(Where where = {}) {
    emulator::allocate_lds(Bytes, where);
    return 0;
}

template <class T>
concept OneAccess = sizeof(T) <= 16 && (sizeof(T) & (sizeof(T) - 1)) == 0;

template <OneAccess T>
TILECAST_DEVICE T lds_load(unsigned address, Where where = {}) {
    T value;
    __builtin_memcpy(&value, emulator::lds_for_read(address, sizeof(T), where), sizeof(T));
    return value;
}
template <OneAccess T>
TILECAST_DEVICE void lds_store(unsigned address, T value, Where where = {}) {
    __builtin_memcpy(emulator::lds_for_write(address, sizeof(T), where), &value, sizeof(T));
}
template <OneAccess T>
TILECAST_DEVICE T global_load(const void* address, Where where = {}) {
    emulator::check_global_read(address, sizeof(T), where);
    T value;
    __builtin_memcpy(&value, address, sizeof(T));
    return value;
}
template <OneAccess T>
TILECAST_DEVICE void global_store(void* address, T value, Where where = {}) {
    emulator::check_global_write(address, sizeof(T), where);
    __builtin_memcpy(address, &value, sizeof(T));
}

TILECAST_DEVICE Words<2> lds_load_transposed_b16(unsigned address, Where where = {}) {
    Words<2> words;
    emulator::load_lds_transposed(address, words.values, where);
    return words;
}

template <int CachePolicy = 0>
TILECAST_DEVICE Words<4> buffer_load_b128(const void* base, unsigned records, unsigned flags,
                                          unsigned lane_offset, unsigned scalar_offset, Where where = {}) {
    Words<4> words;
    emulator::load_buffer({base, records, flags}, lane_offset, scalar_offset, words.values, 4, where);
    return words;
}

TILECAST_DEVICE void buffer_load_lds_b128(unsigned lds_address, const void* base, unsigned records,
                                          unsigned flags, unsigned lane_offset, unsigned scalar_offset,
                                          Where where = {}) {
    emulator::load_buffer_to_lds({base, records, flags}, lane_offset, scalar_offset, lds_address, where);
}
template <int Count>
TILECAST_DEVICE void wait_vmcnt(Where where = {}) {
    static_assert(Count <= max_vmcnt);
    emulator::wait_for_loads(Count, where);
}
TILECAST_DEVICE void wait_for_all_loads(Where where = {}) { emulator::wait_for_loads(0, where); }

/// Only for selector bytes below 8. The others, which give constants and signs, are not modelled.
TILECAST_DEVICE unsigned perm_b32(unsigned high, unsigned low, unsigned selector) {
    const uint64_t bytes = uint64_t{high} << 32 | low;
    unsigned word = 0;
    for (int bit = 0; bit < 32; bit += 8) word |= (bytes >> (selector >> bit & 7) * 8 & 0xff) << bit;
    return word;
}

TILECAST_DEVICE uint16_t cvt_f16_f32(float value) { return emulator::to_fp16(value); }
TILECAST_DEVICE float cvt_f32_f16(uint16_t bits) { return emulator::from_fp16(bits); }
TILECAST_DEVICE float exp_f32(float x) { return __builtin_exp2f(x); }
TILECAST_DEVICE float log_f32(float x) { return __builtin_log2f(x); }
TILECAST_DEVICE float rcp_f32(float x) { return 1 / x; }
TILECAST_DEVICE unsigned cvt_pk_bf16_f32(float low, float high) {
    return emulator::to_bf16(low) | unsigned{emulator::to_bf16(high)} << 16;
}

TILECAST_DEVICE unsigned add_u32_clamp(unsigned a, unsigned b) { return a + b < a ? ~0U : a + b; }

template <bool Upper>
TILECAST_DEVICE Floats<2> cvt_pk_f32_fp8(unsigned codes) {
    constexpr auto format = isa == Isa::cdna3 ? emulator::Format::e4m3fnuz : emulator::Format::e4m3;
    const unsigned pair = Upper ? codes >> 16 : codes;
    return {emulator::from_byte(format, pair), emulator::from_byte(format, pair >> 8)};
}

TILECAST_DEVICE Floats<2> pk_mul_f32(Floats<2> a, Floats<2> b) { return {a[0] * b[0], a[1] * b[1]}; }
TILECAST_DEVICE Floats<2> pk_fma_f32(Floats<2> a, Floats<2> b, Floats<2> c) {
    return {__builtin_fmaf(a[0], b[0], c[0]), __builtin_fmaf(a[1], b[1], c[1])};
}

TILECAST_DEVICE unsigned pk_mul_f16(unsigned a, unsigned b) {
    using emulator::from_fp16, emulator::to_fp16;
    return to_fp16(from_fp16(a) * from_fp16(b)) | unsigned{to_fp16(from_fp16(a >> 16) * from_fp16(b >> 16))}
                                                      << 16;
}
TILECAST_DEVICE unsigned pk_sub_f16(unsigned a, unsigned b) {
    using emulator::from_fp16, emulator::to_fp16;
    return to_fp16(from_fp16(a) - from_fp16(b)) | unsigned{to_fp16(from_fp16(a >> 16) - from_fp16(b >> 16))}
                                                      << 16;
}

template <Isa Set, class T, int M, int K, class Operand, class Accumulators>
TILECAST_DEVICE Accumulators matrix(Operand a, Operand b, Accumulators accumulators, Where where = {}) {
    constexpr int row = emulator::find_instruction(Set, emulator::format_of<T>(), M, K);
    constexpr emulator::MatrixInstruction instruction = emulator::matrix_instructions[row];
    static_assert(int{sizeof(Operand)} == instruction.inputs.elements * bytes_of(instruction.format));
    static_assert(same_type<Accumulators, Vector<AccumulatorOf<T>, instruction.accumulators.elements>>);
    emulator::multiply(row, &a, &b, &accumulators, where);
    return accumulators;
}

template <class OfA, class OfB, int M, int K, int Byte, class A, class B, class Accumulators>
TILECAST_DEVICE Accumulators scaled_matrix(A a, B b, Accumulators accumulators, unsigned a_scales,
                                           unsigned b_scales, Where where = {}) {
    constexpr int row =
        emulator::find_scaled_instruction(emulator::format_of<OfA>(), emulator::format_of<OfB>(), M, K);
    const emulator::ScaledOperand<A> left{a, static_cast<uint8_t>(a_scales >> 8 * Byte)};
    const emulator::ScaledOperand<B> right{b, static_cast<uint8_t>(b_scales >> 8 * Byte)};
    emulator::multiply(row, &left, &right, &accumulators, where);
    return accumulators;
}

}  // namespace tilecast::arch::builtin
