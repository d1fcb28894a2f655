// The primitives of arch/arch.hpp on AMD GPUs, and on the emulator that stands in for one.
//
// The target's header declares `isa` and `wave_size` before it includes this one.
#pragma once

#if defined(__HIP__)
#include <tilecast/arch/amd/builtins.hpp>
#else
#include <tilecast/arch/emulator/builtins.hpp>
#endif
#include <tilecast/core/number.hpp>
#include <tilecast/core/shape.hpp>

namespace tilecast::arch {

using builtin::kernel_address;
using builtin::wave_barrier;
using builtin::Where;

TILECAST_DEVICE int thread_id() { return static_cast<int>(builtin::workitem_id()); }
TILECAST_DEVICE int block_id() { return static_cast<int>(builtin::workgroup_id()); }

constexpr bool has_chiplets = isa == Isa::cdna3 || isa == Isa::cdna4;

/// Rows that lie a multiple of 512 bytes apart share a memory channel, so blocks start at different places in
/// K.
constexpr bool staggers_k = true;
/// A wave stalls at a global load while its compute unit's queue of them is full, and issues no MMA
/// meanwhile. CDNA's largest tiles have no other wave to fill that time, so they spread their loads over the
/// whole loop.
constexpr bool spreads_loads = !is_rdna(isa);

/// Tells the compiler that all lanes of the wave hold this value, so that it lives in a scalar register.
TILECAST_DEVICE int uniform(int value) { return static_cast<int>(builtin::read_first_lane(value)); }

/// The `value` of the wave's lane `lane`. All lanes of the wave call it together.
template <class T>
TILECAST_DEVICE T shuffle(T value, int lane, Where where = {}) {
    return bit_cast<T>(builtin::ds_bpermute_b32(4 * lane, bit_cast<unsigned>(value), where));
}

TILECAST_DEVICE void barrier(Where where = {}) { builtin::workgroup_barrier(where); }

/// The kernel's own arguments, or their first member, read from memory anew. Otherwise they, and all that is
/// computed from them, hold scalar registers from the kernel's start. Those spill, and clang then reserves
/// scratch memory.
template <class Arguments>
TILECAST_DEVICE const Arguments& reread(const Arguments& arguments) {
    return builtin::opaque_kernarg(arguments);
}

/// Does nothing, because the kernels of a stream never overlap on AMD GPUs.
TILECAST_DEVICE void grid_dependency_wait() {}

/// The lanes whose reads of 16 bytes LDS serves in the same cycle as lane 0's, a bit for each.
/// docs/emulator.md has the sources.
constexpr unsigned read_phase_lanes = isa == Isa::cdna4 ? 0x0ff0f00f : isa == Isa::rdna4 ? 0xff : 0x00f0000f;

template <int Bytes>
TILECAST_DEVICE unsigned allocate_shared() {
    return builtin::lds_allocate<Bytes>();
}
template <class T>
TILECAST_DEVICE T load_shared(unsigned address, Where where = {}) {
    return builtin::lds_load<T>(address, where);
}
template <class T>
TILECAST_DEVICE void store_shared(unsigned address, T value, Where where = {}) {
    builtin::lds_store<T>(address, value, where);
}
template <class T>
TILECAST_DEVICE T load_global(const void* address, Where where = {}) {
    return builtin::global_load<T>(address, where);
}
template <class T>
TILECAST_DEVICE void store_global(void* address, T value, Where where = {}) {
    builtin::global_store<T>(address, value, where);
}

/// For an address that is the same in all active lanes.
TILECAST_DEVICE int load_uniform(const int* address, Where where = {}) {
    return uniform(load_global<int>(address, where));
}

/// A buffer descriptor's fourth word, for offsets that are plain bytes: a format other than 0, which marks
/// the buffer invalid, and no swizzle. RDNA checks such an offset against the size only with OOB_SELECT 3.
constexpr unsigned buffer_flags = is_rdna(isa) ? 0x31004000 : 0x00020000;

/// No instruction drops a line from the cache unwritten.
TILECAST_DEVICE void discard_line(const void* /*line*/) {}

/// Up to 2 GiB of global memory, read a vector at a time. The buffer's range check stands in for branches.
struct BufferResource {
    static constexpr unsigned reach = 1U << 31;

    const char* base;
    bool enabled;  ///< the same in all lanes; a disabled buffer touches no memory, and gives any value

    template <bool NonTemporal = false>
    TILECAST_DEVICE Words<4> load(unsigned lane_offset, unsigned wave_offset, Where where = {}) const {
#if __clang_major__ > 20
        const unsigned size = enabled ? reach : 0;
#else
        // LLVM 19 and 20 may work the size out in a vector register, and then make a loop of each load.
        // ROCm 7.2 would spend two more instructions on this.
        const unsigned size = builtin::read_first_lane(enabled ? reach : 0);
#endif
        // The cache policy's bit is NT on CDNA 3 and 4, SLC on CDNA 2 and RDNA 3, and TH_NT on RDNA 4.
        constexpr int policy = !NonTemporal ? 0 : isa == Isa::rdna4 ? 1 : 2;
        return builtin::buffer_load_b128<policy>(base, size, buffer_flags, lane_offset, wave_offset, where);
    }
    template <bool NonTemporal = false>
    TILECAST_DEVICE Words<4> load_or_zero(bool wanted, unsigned lane_offset, unsigned wave_offset,
                                          Where where = {}) const {
        return load<NonTemporal>(wanted ? lane_offset : reach, wave_offset, where);
    }
};

/// Rounds both to nearest even. Before CDNA 4 no instruction does this. A NaN's payload could carry into its
/// sign, so it must come from plain_nan().
TILECAST_DEVICE unsigned round_to_bf16(float low, float high) {
    const auto round = [](float value) TILECAST_INLINE {
        const auto bits = bit_cast<unsigned>(value);
        return bits + 0x7fffU + (bits >> 16 & 1U);
    };
    return builtin::perm_b32(round(high), round(low), 0x07060302);
}
TILECAST_DEVICE float plain_nan(float value) {
    return __builtin_isnan(value) ? bit_cast<float>(0x7fff0000) : value;
}

constexpr bool rounds_to_bf16 = isa == Isa::cdna4;

/// Two accumulators as neighbouring elements of type T.
template <class T>
TILECAST_DEVICE unsigned pack(float low, float high) {
    if constexpr (same_type<T, bf16> && rounds_to_bf16) {
        return builtin::cvt_pk_bf16_f32(low, high);
    } else if constexpr (same_type<T, bf16>) {
        return round_to_bf16(plain_nan(low), plain_nan(high));
    } else {
        return builtin::cvt_f16_f32(low) | unsigned{builtin::cvt_f16_f32(high)} << 16;
    }
}

/// As pack(), but a NaN may become any value. That halves the work of rounding to bf16 in software.
template <class T>
TILECAST_DEVICE unsigned pack_numbers(float low, float high) {
    return same_type<T, bf16> && !rounds_to_bf16 ? round_to_bf16(low, high) : pack<T>(low, high);
}

/// pack() for a multiple of four values. Rounding to bf16 in software looks for NaNs among all of them at
/// once.
template <class T, int Count>
TILECAST_DEVICE void pack_all(float (&values)[Count], unsigned (&words)[Count / 2]) {
    constexpr bool in_software = same_type<T, bf16> && !rounds_to_bf16;
    if constexpr (in_software) {
        Floats<2> sum{};
        TILECAST_UNROLL
        for (int i = 0; i < Count; i += 4)
            sum = builtin::pk_fma_f32({values[i], values[i + 1]}, {values[i + 2], values[i + 3]}, sum);
        if (TILECAST_RARELY(__builtin_isunordered(sum[0], sum[1]))) {
            TILECAST_UNROLL
            for (float& value : values) builtin::pin_to_vgpr(value = plain_nan(value));  // keeps the branch
        }
    }
    TILECAST_UNROLL
    for (int w = 0; w < Count / 2; ++w)
        words[w] = in_software ? round_to_bf16(values[2 * w], values[2 * w + 1])
                               : pack<T>(values[2 * w], values[2 * w + 1]);
}

/// One of the two elements of type T in a word.
template <class T>
TILECAST_DEVICE float unpack(unsigned word, bool high) {
    if constexpr (same_type<T, bf16>) return bit_cast<float>(high ? word & 0xffff0000 : word << 16);
    return builtin::cvt_f32_f16(static_cast<uint16_t>(high ? word >> 16 : word));
}

constexpr bool has_float8_to_fp32 = isa == Isa::cdna3 || isa == Isa::cdna4 || isa == Isa::rdna4;
using NativeE4m3 = Either<isa == Isa::cdna3, e4m3fnuz, e4m3>;

/// The lower or the upper two of four NativeE4m3.
template <class Word>
TILECAST_DEVICE Floats<2> float8_to_fp32(Word codes, bool upper) {
    return upper ? builtin::cvt_pk_f32_fp8<true>(codes) : builtin::cvt_pk_f32_fp8<false>(codes);
}

/// a × b + c, rounded once.
TILECAST_DEVICE float multiply_add(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
/// CDNA has one instruction for two, which an LLVM before 22 would not find by itself.
TILECAST_DEVICE Floats<2> multiply_add(Floats<2> a, Floats<2> b, Floats<2> c) {
    return builtin::pk_fma_f32(a, b, c);
}

TILECAST_DEVICE Floats<2> multiply(Floats<2> a, Floats<2> b) { return builtin::pk_mul_f32(a, b); }

/// It ignores a NaN.
TILECAST_DEVICE float maximum(float a, float b) { return __builtin_fmaxf(a, b); }

// These three are good to about an ulp, and may take a subnormal for 0.
TILECAST_DEVICE float log2(float x) { return builtin::log_f32(x); }
TILECAST_DEVICE float exp2(float x) { return builtin::exp_f32(x); }
TILECAST_DEVICE float reciprocal(float x) { return builtin::rcp_f32(x); }

/// Each byte of `indices`, from 0 to 7, picks a byte of `low` or, from 4 on, of `high`.
TILECAST_DEVICE unsigned pick_bytes(unsigned low, unsigned high, unsigned indices) {
    return builtin::perm_b32(high, low, indices);
}

constexpr bool has_bf16_arithmetic = false;

template <class T>
TILECAST_DEVICE unsigned multiply_pairs(unsigned a, unsigned b) {
    static_assert(same_type<T, fp16>);
    return builtin::pk_mul_f16(a, b);
}

template <class T>
TILECAST_DEVICE unsigned subtract_pairs(unsigned a, unsigned b) {
    static_assert(same_type<T, fp16>);
    return builtin::pk_sub_f16(a, b);
}

/// a + b, which must not wrap. The compiler does not regroup it with other additions.
TILECAST_DEVICE unsigned add_in_order(unsigned a, unsigned b) { return builtin::add_u32_clamp(a, b); }

constexpr bool takes_hints = true;

/// The compiler moves no instruction across this point.
TILECAST_DEVICE void keep_order() { builtin::sched_barrier(); }

/// The block's waves wait for each other. Unlike barrier(), it orders no memory, so reads stay in flight.
TILECAST_DEVICE void pace_waves(Where where = {}) { builtin::pacing_barrier(where); }

/// Runs `body` ahead of the other waves on this SIMD.
template <class Body>
TILECAST_DEVICE void with_priority(Body body) {
    keep_order();
    builtin::set_priority<1>();
    keep_order();
    body();
    keep_order();
    builtin::set_priority<0>();
    keep_order();
}

/// Spreads the reads of shared memory among the matrix instructions since the last keep_order().
template <int Mmas, int Reads>
TILECAST_DEVICE void interleave() {
    // The masks of llvm.amdgcn.sched.group.barrier.
    constexpr int matrix = 0x8, shared_read = 0x100;
    constexpr int spread = larger(1, mmas_among(Reads, Mmas)), burst = ceil_div(Reads, spread);
    TILECAST_UNROLL
    for (int i = 0; i < Reads; i += burst) {
        builtin::sched_group_barrier<shared_read, burst>();
        builtin::sched_group_barrier<matrix, larger(1, spread / Reads)>();
    }
    keep_order();
}

/// The value is computed before this point, and what uses it after, in ordinary registers.
template <class T>
TILECAST_DEVICE void settle(T& value) {
    builtin::pin_to_vgpr(value);
}

/// A value that all lanes of the wave share, in a scalar register even if it was worked out in a vector one.
TILECAST_DEVICE int in_scalar_register(int value) { return uniform(value); }
TILECAST_DEVICE const char* in_scalar_register(const char* address) {
    const auto words = bit_cast<Words<2>>(address);
    return bit_cast<const char*>(
        Words<2>{builtin::read_first_lane(words[0]), builtin::read_first_lane(words[1])});
}

/// As settle(), for a value that lies in a scalar register. For any other it may not compile.
TILECAST_DEVICE void settle_scalar(int& value) { builtin::pin_to_sgpr(value); }

/// After multiply-adds that stand for a matrix instruction. Clang would put off those of a whole K tile, and
/// hold all of their operands.
template <class Accumulators>
TILECAST_DEVICE void end_multiply_adds(Accumulators& accumulators, Where where = {}) {
    builtin::pin_to_vgpr(accumulators);
    builtin::mark_multiply_adds(where);
}

/// Keeps accumulators in the registers that the matrix instructions use. Without it before and after a main
/// loop, the loop copies them. Those are the accumulation registers, unless two of the block's waves share a
/// SIMD: then each has at most 256 registers, which the compiler makes all ordinary ones. RDNA has no others.
template <int Threads, class Accumulators>
TILECAST_DEVICE void pin(Accumulators& accumulators) {
    constexpr int simds = 4;
    if constexpr (is_rdna(isa) || Threads > simds * wave_size) {
        builtin::pin_to_vgpr(accumulators);
    } else {
        builtin::pin_to_agpr(accumulators);
    }
}

}  // namespace tilecast::arch
