// The primitives of arch/arch.hpp on NVIDIA GPUs.
#pragma once

#include <tilecast/core/number.hpp>
#include <tilecast/core/shape.hpp>

namespace tilecast::arch {

constexpr int wave_size = 32;

/// A kernel may say how many of its blocks must fit a multiprocessor, which bounds its registers.
template <class Kernel>
inline constexpr int resident_blocks = 1;
template <class Kernel>
    requires(Kernel::resident > 1)
inline constexpr int resident_blocks<Kernel> = Kernel::resident;

template <class Kernel>
__global__ __launch_bounds__(Kernel::threads,
                             resident_blocks<Kernel>) void entry(const __grid_constant__
                                                                 typename Kernel::Arguments arguments) {
    Kernel::run(arguments);
}

/// What cudaLaunchKernel takes to call `Kernel::run(arguments)` in blocks of `Kernel::threads`.
template <class Kernel>
const void* kernel_address() {
    return reinterpret_cast<const void*>(&entry<Kernel>);
}

constexpr bool has_chiplets = false, staggers_k = false, spreads_loads = false;

TILECAST_DEVICE int thread_id() { return static_cast<int>(threadIdx.x); }
TILECAST_DEVICE int block_id() { return static_cast<int>(blockIdx.x); }

/// Tells the compiler that all lanes of the warp hold this value, so that it lives in a uniform register.
TILECAST_DEVICE int uniform(int value) { return __shfl_sync(~0U, value, 0); }

/// The lane's number, read anew at each call. What is computed from it stays where it is written, and is not
/// hoisted out of loops into registers that accumulators need.
TILECAST_DEVICE int fresh_lane_id() {
    unsigned lane = 0;
    asm volatile("mov.u32 %0, %%laneid;" : "=r"(lane));
    return static_cast<int>(lane % wave_size);
}

/// Keeps a value in its register. nvcc would otherwise compute it again in each turn of a loop.
template <class T>
TILECAST_DEVICE T kept(T value) {
    asm volatile("" : "+r"(value));
    return value;
}
TILECAST_DEVICE const char* kept(const char* address) {
    asm volatile("" : "+l"(address));
    return address;
}

/// The `value` of the warp's lane `lane`. All lanes of the warp call it together.
template <class T>
TILECAST_DEVICE T shuffle(T value, int lane) {
    return bit_cast<T>(__shfl_sync(~0U, bit_cast<unsigned>(value), lane));
}

/// The same within each `Width` neighbouring lanes, among which `lane` counts modulo `Width`.
template <int Width>
TILECAST_DEVICE unsigned shuffle_among(unsigned value, int lane) {
    return __shfl_sync(~0U, value, lane, Width);
}

/// The first lane of the warp in which `condition` holds, or -1. All lanes call it together.
TILECAST_DEVICE int first_lane_with(bool condition) {
    return __ffs(static_cast<int>(__ballot_sync(~0U, condition))) - 1;
}

TILECAST_DEVICE void barrier() { __syncthreads(); }
TILECAST_DEVICE void wave_barrier() { __syncwarp(); }

/// With programmatic dependent launch (PDL), a kernel may start while the one before it in the stream still
/// runs. It must call this before it reads or writes global memory. The call also lets the next kernel start.
TILECAST_DEVICE void grid_dependency_wait() {
    if constexpr (has_dependent_launch) {
        asm volatile("griddepcontrol.wait;" ::: "memory");
        asm volatile("griddepcontrol.launch_dependents;");
    }
}

/// Dynamic, because static shared memory ends at 48 KiB: the launch must ask for `Bytes`.
template <int Bytes>
TILECAST_DEVICE unsigned allocate_shared() {
    extern __shared__ __align__(1024) char shared_memory[];
    return static_cast<unsigned>(__cvta_generic_to_shared(shared_memory));
}
template <class T>
TILECAST_DEVICE T load_shared(unsigned address) {
    return *static_cast<const T*>(__cvta_shared_to_generic(address));
}
template <class T>
TILECAST_DEVICE void store_shared(unsigned address, T value) {
    *static_cast<T*>(__cvta_shared_to_generic(address)) = value;
}
template <class T>
TILECAST_DEVICE T load_global(const void* address) {
    __builtin_assume(__isGlobal(address));
    return *static_cast<const T*>(address);
}
template <class T>
TILECAST_DEVICE void store_global(void* address, T value) {
    __builtin_assume(__isGlobal(address));
    *static_cast<T*>(address) = value;
}

/// For an address that is the same in all active lanes.
TILECAST_DEVICE int load_uniform(const int* address) { return load_global<int>(address); }

/// Starts to bring the 32 bytes at this address to the L2 cache.
TILECAST_DEVICE void prefetch_sector(const void* sector) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(sector));
}

/// Says that the 128-byte line at this address will not be read again, so the cache need not write it back.
TILECAST_DEVICE void discard_line(const void* line) {
    asm volatile("discard.global.L2 [%0], 128;" ::"l"(line) : "memory");
}

/// Up to 2 GiB of global memory, read a vector at a time.
struct BufferResource {
    const char* base;
    bool enabled;  ///< the same in all lanes; a disabled buffer touches no memory, and gives any value

    /// It takes no notice of `NonTemporal`.
    template <bool NonTemporal = false>
    TILECAST_DEVICE Words<4> load(unsigned lane_offset, unsigned wave_offset) const {
        Words<4> words;
        // The address is added up here, or the compiler keeps a 64-bit one for each load of a main loop.
        asm volatile(
            "{ .reg .pred p; .reg .b64 at; setp.ne.b32 p, %6, 0; mad.wide.u32 at, %5, 1, %4; "
            "@p ld.global.v4.b32 {%0, %1, %2, %3}, [at]; }"
            : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
            : "l"(base + wave_offset), "r"(lane_offset), "r"(static_cast<int>(enabled)));
        return words;
    }
    template <bool NonTemporal = false>
    TILECAST_DEVICE Words<4> load_or_zero(bool wanted, unsigned lane_offset, unsigned wave_offset) const {
        return wanted ? load(lane_offset, wave_offset) : Words<4>{};
    }
};

/// The lanes whose reads of 16 bytes shared memory serves in the same cycle as lane 0's, a bit for each.
constexpr unsigned read_phase_lanes = 0xff;

constexpr bool rounds_to_bf16 = true, has_bf16_arithmetic = true;

/// Two accumulators as neighbouring elements of type T, rounded to nearest even.
template <class T>
TILECAST_DEVICE unsigned pack(float low, float high) {
    unsigned word = 0;
    if constexpr (same_type<T, bf16>) {
        asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
    } else {
        asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
    }
    return word;
}

template <class T>
TILECAST_DEVICE unsigned pack_numbers(float low, float high) {
    return pack<T>(low, high);
}

template <class T, int Count>
TILECAST_DEVICE void pack_all(float (&values)[Count], unsigned (&words)[Count / 2]) {
    TILECAST_UNROLL
    for (int w = 0; w < Count / 2; ++w) words[w] = pack<T>(values[2 * w], values[2 * w + 1]);
}

/// One of the two elements of type T in a word.
template <class T>
TILECAST_DEVICE float unpack(unsigned word, bool high) {
    if constexpr (same_type<T, bf16>) return bit_cast<float>(high ? word & 0xffff0000 : word << 16);
    float value = 0;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(static_cast<uint16_t>(high ? word >> 16 : word)));
    return value;
}

constexpr bool has_float8_to_fp32 = false;
using NativeE4m3 = e4m3;
template <class Word>
__device__ Floats<2> float8_to_fp32(Word codes, bool upper);

/// a × b + c, rounded once.
TILECAST_DEVICE float multiply_add(float a, float b, float c) { return __fmaf_rn(a, b, c); }
TILECAST_DEVICE Floats<2> multiply_add(Floats<2> a, Floats<2> b, Floats<2> c) {
    return {multiply_add(a[0], b[0], c[0]), multiply_add(a[1], b[1], c[1])};
}

TILECAST_DEVICE Floats<2> multiply(Floats<2> a, Floats<2> b) { return {a[0] * b[0], a[1] * b[1]}; }

/// It ignores a NaN.
TILECAST_DEVICE float maximum(float a, float b) {
    asm("max.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}

// These three are good to about an ulp, and may take a subnormal for 0. Near 1, log2's error is absolute.
TILECAST_DEVICE float log2(float x) {
    asm("lg2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}
TILECAST_DEVICE float exp2(float x) {
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}
TILECAST_DEVICE float reciprocal(float x) {
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

/// Each byte of `indices`, from 0 to 7, picks a byte of `low` or, from 4 on, of `high`.
TILECAST_DEVICE unsigned pick_bytes(unsigned low, unsigned high, unsigned indices) {
    const unsigned nibbles = indices | indices >> 4;
    return __byte_perm(low, high, (nibbles & 0xff) | (nibbles >> 8 & 0xff00));
}

/// Byte `index` of each word, as two signed integers of 16 bits.
TILECAST_DEVICE unsigned sign_extend_bytes(unsigned low, unsigned high, unsigned index) {
    // A selector's top bit fills the byte with the sign of the one that it picks.
    asm("prmt.b32 %0, %0, %1, %2;" : "+r"(low) : "r"(high), "r"(0xc480 + index * 0x1111));
    return low;
}

/// a × b + c, on pairs of type T.
template <class T>
TILECAST_DEVICE unsigned multiply_add_pairs(unsigned a, unsigned b, unsigned c) {
    if constexpr (same_type<T, fp16>) {
        asm("fma.rn.f16x2 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c));
    } else {
        asm("fma.rn.bf16x2 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c));
    }
    return a;
}

template <class T>
TILECAST_DEVICE unsigned multiply_pairs(unsigned a, unsigned b) {
    constexpr unsigned minus_zeros = 0x80008000;
    return multiply_add_pairs<T>(a, b, minus_zeros);
}

/// In this form, an instruction on pairs reads it with no other instruction before it.
TILECAST_DEVICE unsigned half_twice(unsigned word, bool high) {
    uint16_t halves[2];
    asm("mov.b32 {%0, %1}, %2;" : "=h"(halves[0]), "=h"(halves[1]) : "r"(word));
    asm("mov.b32 %0, {%1, %1};" : "=r"(word) : "h"(high ? halves[1] : halves[0]));
    return word;
}

/// For pairs of type T whose differences need no rounding.
template <class T>
TILECAST_DEVICE unsigned subtract_pairs(unsigned a, unsigned b) {
    constexpr unsigned minus_ones = same_type<T, fp16> ? 0xbc00bc00 : 0xbf80bf80;
    return multiply_add_pairs<T>(b, minus_ones, a);
}

/// The bits of `a` where `mask` has ones, and elsewhere those of `b`, in one instruction.
TILECAST_DEVICE unsigned pick_bits(unsigned mask, unsigned a, unsigned b) {
    asm("lop3.b32 %0, %1, %0, %2, 0xca;" : "+r"(a) : "r"(mask), "r"(b));
    return a;
}

// Warps have no priorities, so these are never defined: a kernel that needs them does not build.
__device__ void pace_waves();
template <class Body>
__device__ void with_priority(Body body);

// ptxas orders instructions and places accumulators by itself, and takes no hints.
constexpr bool takes_hints = false;
template <class Arguments>
TILECAST_DEVICE const Arguments& reread(const Arguments& arguments) {
    return arguments;  // NOLINT(bugprone-return-const-ref-from-parameter): they outlive the kernel
}
TILECAST_DEVICE unsigned add_in_order(unsigned a, unsigned b) { return a + b; }
TILECAST_DEVICE void keep_order() {}
template <int Mmas, int Reads>
TILECAST_DEVICE void interleave() {}
template <class T>
TILECAST_DEVICE void settle(T& /*value*/) {}
template <class T>
TILECAST_DEVICE T in_scalar_register(T value) {
    return value;
}
TILECAST_DEVICE void settle_scalar(int& /*value*/) {}
template <class Accumulators>
TILECAST_DEVICE void end_multiply_adds(Accumulators& /*accumulators*/) {}
template <int Threads, class Accumulators>
TILECAST_DEVICE void pin(Accumulators& /*accumulators*/) {}

}  // namespace tilecast::arch
