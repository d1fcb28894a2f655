// One wrapper for each AMD builtin or piece of assembly. arch/emulator/builtins.hpp replaces this file,
// entry.hpp and matrix_builtins.hpp, and no other, on the CPU.
#pragma once

#include <tilecast/arch/amd/entry.hpp>
#include <tilecast/arch/amd/isa.hpp>
#include <tilecast/arch/amd/matrix_builtins.hpp>
#include <tilecast/core/compiler.hpp>

#include <stddef.h>
#include <stdint.h>

namespace tilecast::arch::builtin {

/// The kernel's own `arguments`, at an address of which the compiler knows nothing.
template <class Arguments>
TILECAST_DEVICE const Arguments& opaque_kernarg([[maybe_unused]] const Arguments& arguments) {
#ifdef __HIP_DEVICE_COMPILE__
    auto* address = __builtin_amdgcn_kernarg_segment_ptr();
    asm volatile("" : "+s"(address));
    return *(const Arguments*)address;
#else
    return arguments;
#endif
}

TILECAST_DEVICE unsigned workitem_id() { return __builtin_amdgcn_workitem_id_x(); }
TILECAST_DEVICE unsigned workgroup_id() { return __builtin_amdgcn_workgroup_id_x(); }
TILECAST_DEVICE unsigned read_first_lane(unsigned value) { return __builtin_amdgcn_readfirstlane(value); }

/// The place of a call in the source. Only the emulator, which reports it, keeps anything here.
struct Where {};

/// `value` as the lane numbered `address` / 4, modulo the wave's size, has it. It uses no memory.
TILECAST_DEVICE unsigned ds_bpermute_b32(unsigned address, unsigned value, Where /*where*/ = {}) {
    return __builtin_amdgcn_ds_bpermute(static_cast<int>(address), static_cast<int>(value));
}

#if defined(__GFX12__)
// LLVM has the intrinsic, but clang no builtin for it.
__attribute__((device)) void s_wait_dscnt(short count) __asm("llvm.amdgcn.s.wait.dscnt");
#define TILECAST_S_BARRIER "s_barrier_signal -1\n\ts_barrier_wait -1"
#define TILECAST_WAIT_FOR_NOTHING "s_wait_dscnt 63"
#elif defined(__GFX11__)
#define TILECAST_S_BARRIER "s_barrier"
#define TILECAST_WAIT_FOR_NOTHING "s_waitcnt lgkmcnt(63)"
#else
#define TILECAST_S_BARRIER "s_barrier"
#define TILECAST_WAIT_FOR_NOTHING "s_waitcnt lgkmcnt(15)"
#endif

/// Waves meet here, and LDS accesses before it are ordered before those after it. Loads from global memory
/// stay in flight.
///
/// The fences only bind the compiler, and the wait is spelled out. LLVM may drop the wait that a workgroup's
/// fence implies, when a write reaches it round a loop's back edge (LLVM's pull request 220357).
///
/// On RDNA the barrier is assembly, as an LLVM before 22 waits for every load in flight when it sees one.
/// That wait only ever served fences for global memory (pull request 155370).
TILECAST_DEVICE void workgroup_barrier(Where /*where*/ = {}) {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
#if defined(__GFX12__)
    s_wait_dscnt(0);
    asm volatile(TILECAST_S_BARRIER ::: "memory");
#elif defined(__GFX11__)
    __builtin_amdgcn_s_waitcnt(0xfc07);  // lgkmcnt(0)
    asm volatile(TILECAST_S_BARRIER ::: "memory");
#else
    __builtin_amdgcn_s_waitcnt(0xc07f);  // lgkmcnt(0)
    __builtin_amdgcn_s_barrier();
#endif
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

/// Waves meet here, and no access to memory is ordered or waited for. The empty wait says so in the machine
/// code, where `tilecast inspect --check` would otherwise see a race.
TILECAST_DEVICE void pacing_barrier(Where /*where*/ = {}) {
#ifdef __HIP_DEVICE_COMPILE__
    asm volatile(TILECAST_WAIT_FOR_NOTHING "\n\t" TILECAST_S_BARRIER);
#endif
}

#undef TILECAST_S_BARRIER
#undef TILECAST_WAIT_FOR_NOTHING

/// A workgroup barrier among the lanes of one wave. It only binds the compiler, as a wave runs in lockstep.
TILECAST_DEVICE void wave_barrier() {
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

/// From 0 to 3. Of the waves on a SIMD that can issue an instruction, the highest does.
template <int Priority>
TILECAST_DEVICE void set_priority() {
    __builtin_amdgcn_s_setprio(Priority);
}

// Hints to the compiler's scheduler and register allocator. They do not change results.
TILECAST_DEVICE void sched_barrier() { __builtin_amdgcn_sched_barrier(0); }
template <int Mask, int Count>
TILECAST_DEVICE void sched_group_barrier() {
    __builtin_amdgcn_sched_group_barrier(Mask, Count, 0);
}
template <class T>
TILECAST_DEVICE void pin_to_agpr([[maybe_unused]] T& value) {
#ifdef __HIP_DEVICE_COMPILE__
    asm volatile("" : "+a"(value));
#endif
}
template <class T>
TILECAST_DEVICE void pin_to_vgpr([[maybe_unused]] T& value) {
#ifdef __HIP_DEVICE_COMPILE__
    asm volatile("" : "+v"(value));
#endif
}
TILECAST_DEVICE void pin_to_sgpr([[maybe_unused]] int& value) {
#ifdef __HIP_DEVICE_COMPILE__
    asm volatile("" : "+s"(value));
#endif
}

/// The LDS address of the block's `Bytes` bytes. A kernel calls it once.
template <int Bytes>
TILECAST_DEVICE unsigned lds_allocate() {
    __attribute__((shared, aligned(16))) char memory[Bytes];
    return (unsigned)(uintptr_t)(__attribute__((address_space(3))) char*)memory;
}

// T is a scalar or a Vector of at most 16 bytes, at an address that is a multiple of its size.
template <class T>
TILECAST_DEVICE T lds_load(unsigned address, Where /*where*/ = {}) {
    return *(const __attribute__((address_space(3))) T*)(uintptr_t)address;
}
template <class T>
TILECAST_DEVICE void lds_store(unsigned address, T value, Where /*where*/ = {}) {
    *(__attribute__((address_space(3))) T*)(uintptr_t)address = value;
}
template <class T>
TILECAST_DEVICE T global_load(const void* address, Where /*where*/ = {}) {
    return *(const __attribute__((address_space(1))) T*)address;
}
template <class T>
TILECAST_DEVICE void global_store(void* address, T value, Where /*where*/ = {}) {
    *(__attribute__((address_space(1))) T*)address = value;
}

/// CDNA 4's ds_read_b64_tr_b16, for a whole wave. Each 16 lanes read a 4 x 16 matrix of 16-bit elements:
/// lane 4 r + c gives the address of row r's columns from 4 c on, a multiple of 8, and lane j gets column j.
/// It is a template so that a clang that lacks the builtin minds only its use.
template <class Halves = Vector<short, 4>>
TILECAST_DEVICE Words<2> lds_load_transposed_b16(unsigned address, Where /*where*/ = {}) {
    return bit_cast<Words<2>>(__builtin_amdgcn_ds_read_tr16_b64_v4i16(
        (__attribute__((address_space(3))) Halves*)(uintptr_t)address));
}

/// A raw buffer load. `base`, `records` and `flags` are the descriptor's address, third and fourth word;
/// they and `scalar_offset` are the same in all lanes of a wave.
template <int CachePolicy = 0>
TILECAST_DEVICE Words<4> buffer_load_b128(const void* base, unsigned records, unsigned flags,
                                          unsigned lane_offset, unsigned scalar_offset,
                                          Where /*where*/ = {}) {
    return __builtin_amdgcn_raw_buffer_load_b128(
        __builtin_amdgcn_make_buffer_rsrc(const_cast<void*>(base), 0, records, flags), lane_offset,
        scalar_offset, CachePolicy);
}

/// CDNA 4's raw buffer load to LDS. `lds_address` is the same in all lanes. Lane l's 16 bytes go to
/// `lds_address` + 16 l, and are there only after wait_vmcnt().
///
/// It is assembly because clang, given the builtin, waits for all such loads before any read of LDS. So its
/// hazards are ours to avoid. A load must not read a scalar register within five wait states of a vector
/// instruction's write to it, so it reads a copy, which is quicker than the s_nop. That also gives the one
/// wait state after the write of M0. The copy is in fixed registers, because assembly cannot name the halves
/// of an operand.
TILECAST_DEVICE void buffer_load_lds_b128([[maybe_unused]] unsigned lds_address,
                                          [[maybe_unused]] const void* base,
                                          [[maybe_unused]] unsigned records, [[maybe_unused]] unsigned flags,
                                          [[maybe_unused]] unsigned lane_offset,
                                          [[maybe_unused]] unsigned scalar_offset, Where /*where*/ = {}) {
#ifdef __HIP_DEVICE_COMPILE__
    // An "s" operand that the compiler worked out in vector registers would be an error.
    const auto address = bit_cast<Words<2>>(static_cast<const char*>(base) + read_first_lane(scalar_offset));
    const Words<2> low{address[0], address[1] & 0xffff}, high{read_first_lane(records), flags};
    asm volatile(
        "s_mov_b64 s[92:93], %1\n\ts_mov_b64 s[94:95], %2\n\tbuffer_load_dwordx4 %0, s[92:95], 0 offen lds"
        :
        : "v"(lane_offset), "s"(low), "s"(high), "{m0}"(lds_address)
        : "memory", "s92", "s93", "s94", "s95");
#endif
}

/// Waits until at most `Count` of the wave's accesses to global memory are unfinished. Loads end in order.
///
/// It also waits for the wave's reads of LDS, which its next load may overwrite.
template <int Count>
TILECAST_DEVICE void wait_vmcnt(Where /*where*/ = {}) {
    static_assert(Count <= max_vmcnt);
#ifdef __HIP_DEVICE_COMPILE__
    asm volatile("s_waitcnt vmcnt(%0) lgkmcnt(0)" ::"n"(Count) : "memory");
#endif
}

/// No instruction. The emulator tells a main loop by it, or by a matrix instruction.
TILECAST_DEVICE void mark_multiply_adds(Where /*where*/ = {}) {}

/// `s_waitcnt vmcnt(0)` in CDNA's encoding. The compiler knows of this one.
TILECAST_DEVICE void wait_for_all_loads(Where /*where*/ = {}) { __builtin_amdgcn_s_waitcnt(0x0f70); }

TILECAST_DEVICE unsigned add_u32_clamp(unsigned a, unsigned b) { return __builtin_elementwise_add_sat(a, b); }

/// Each byte of `selector` picks one of the eight bytes of `high`:`low`.
TILECAST_DEVICE unsigned perm_b32(unsigned high, unsigned low, unsigned selector) {
    return __builtin_amdgcn_perm(high, low, selector);
}

/// Rounds to nearest even.
TILECAST_DEVICE uint16_t cvt_f16_f32(float value) { return bit_cast<uint16_t>(static_cast<_Float16>(value)); }

TILECAST_DEVICE float cvt_f32_f16(uint16_t bits) { return bit_cast<_Float16>(bits); }

/// 2 to the power of x.
TILECAST_DEVICE float exp_f32(float x) { return __builtin_amdgcn_exp2f(x); }
/// To the base 2.
TILECAST_DEVICE float log_f32(float x) { return __builtin_amdgcn_logf(x); }
TILECAST_DEVICE float rcp_f32(float x) { return __builtin_amdgcn_rcpf(x); }

/// Rounds both to nearest even. Only CDNA 4 has the instruction.
TILECAST_DEVICE unsigned cvt_pk_bf16_f32(float low, float high) {
    return bit_cast<unsigned>(__builtin_convertvector((Floats<2>{low, high}), Vector<__bf16, 2>));
}

/// Two of a word's four e4m3: FNUZ on CDNA 3, and OCP on CDNA 4 and RDNA 4.
template <bool Upper>
TILECAST_DEVICE Floats<2> cvt_pk_f32_fp8(unsigned codes) {
    return __builtin_amdgcn_cvt_pk_f32_fp8(static_cast<int>(codes), Upper);
}

TILECAST_DEVICE Floats<2> pk_mul_f32(Floats<2> a, Floats<2> b) { return a * b; }
TILECAST_DEVICE Floats<2> pk_fma_f32(Floats<2> a, Floats<2> b, Floats<2> c) {
    return __builtin_elementwise_fma(a, b, c);
}

// On two fp16 in a word. These keep subnormals on every target.
TILECAST_DEVICE unsigned pk_mul_f16(unsigned a, unsigned b) {
    return bit_cast<unsigned>(as<_Float16>(a) * as<_Float16>(b));
}
TILECAST_DEVICE unsigned pk_sub_f16(unsigned a, unsigned b) {
    return bit_cast<unsigned>(as<_Float16>(a) - as<_Float16>(b));
}

}  // namespace tilecast::arch::builtin
