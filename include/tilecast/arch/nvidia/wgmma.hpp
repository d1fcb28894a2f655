// Hopper's wgmma, with which a warpgroup of four warps multiplies asynchronously from shared memory.
#pragma once

#include <tilecast/arch/nvidia/primitives.hpp>
#include <tilecast/arch/nvidia/wgmma_asm.hpp>
#include <tilecast/core/matrix.hpp>

namespace tilecast::arch {

constexpr int warpgroup_warps = 4;
constexpr int warpgroup_size = warpgroup_warps * wave_size;

/// D[64, Width] += A[64, K] * transpose(B[Width, K]). Warp w of the group holds rows 16w to 16w + 15 of D, in
/// the layout of a row of mma.sync's accumulators. sum_row() counts from the warp's first row.
template <class T, int Width>
struct Wgmma {
    static constexpr Shape shape{64, Width, 32 / sizeof(T)};
    static constexpr int warps = warpgroup_warps, warp_rows = shape.m / warps;
    static constexpr bool loads_by_matrix = true;
    static constexpr int lane_groups = 4;
    static constexpr int values = warp_rows * Width / wave_size;
    static constexpr int run = 2, operand_run = run;
    static constexpr int lane_rows = 2, row_lanes = 3;

    /// With 8-bit floats, the accumulators keep only about 14 bits. They must be added into fp32 after this
    /// much of K.
    static constexpr int promotion_depth = 128;

    using Element = T;
    using A = Words<4>;  ///< if it comes from registers, as mma.sync's does; B never can
    using Accumulators = Vector<AccumulatorOf<T>, values>;

    static TILECAST_DEVICE int sum_row(int lane, int value) { return value / 2 % 2 * 8 + lane / 4; }
    static TILECAST_DEVICE int sum_column(int lane, int value) {
        return value / 4 * 8 + lane % 4 * 2 + value % 2;
    }
    static TILECAST_DEVICE constexpr int lane_row(int value) { return value / 2 % 2; }
    static TILECAST_DEVICE A as_operand(A pairs) { return pairs; }

    /// Describes a PanelTile whose swizzled lines have 128 or 64 bytes (PTX ISA, "Matrix Descriptor Format").
    template <class Tile>
    static TILECAST_DEVICE uint64_t describe(unsigned address) {
        constexpr uint64_t eight_lines = 8 * Tile::line_bytes, swizzle = 128 / Tile::line_bytes;
        return (address & 0x3ffff) >> 4 | Tile::panel_bytes >> 4 << 16 | eight_lines >> 4 << 32 |
               swizzle << 62;
    }
    /// The descriptor of the operand that lies `bytes` further on.
    static TILECAST_DEVICE uint64_t advance(uint64_t descriptor, unsigned bytes) {
        return (descriptor & ~uint64_t{0xffffffff}) | (static_cast<unsigned>(descriptor) + (bytes >> 4));
    }
    /// The compiler would otherwise advance it outside a loop, and keep each result in registers.
    static TILECAST_DEVICE uint64_t unhoisted(uint64_t descriptor) {
        return (descriptor & ~uint64_t{0xffffffff}) | kept(static_cast<unsigned>(descriptor));
    }

    template <Major OfA, Major OfB>
    static TILECAST_DEVICE void multiply(Accumulators& d, uint64_t a, uint64_t b, bool accumulate) {
        static_assert(sizeof(T) == 2 || (OfA == Major::k && OfB == Major::k));
        WgmmaAsm<Width>::template issue<T, OfA == Major::mn, OfB == Major::mn>(d, a, b, accumulate);
    }

    /// It may take only the first `Columns`.
    template <Major OfB, int Columns = Width>
    static TILECAST_DEVICE void multiply(Accumulators& d, A a, uint64_t b, bool accumulate) {
        static_assert(sizeof(T) == 2);
        WgmmaAsm<Columns>::template issue<T, OfB == Major::mn>(d, a, b, accumulate);
    }

    /// A group of wgmmas starts with fence() and ends with commit().
    static TILECAST_DEVICE void fence() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
    static TILECAST_DEVICE void commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

    /// Returns once all but the last `Pending` committed groups have finished.
    template <int Pending>
    static TILECAST_DEVICE void wait() {
        asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(Pending) : "memory");
    }

    /// wgmma and TMA read shared memory through the async proxy. A thread that stored their data there with
    /// ordinary instructions calls this before the barrier that publishes it.
    static TILECAST_DEVICE void fence_stores() {
        asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    }

    /// Stops the compiler from moving a use of these registers across a fence or a wait, which do not name
    /// them.
    template <class Value, int Count>
    static TILECAST_DEVICE void hold(Vector<Value, Count>& registers) {
        TILECAST_UNROLL
        for (int i = 0; i < Count; ++i) {
            if constexpr (same_type<Value, fp32>) {
                asm volatile("" : "+f"(registers[i])::"memory");
            } else {
                asm volatile("" : "+r"(registers[i])::"memory");
            }
        }
    }
};

template <class T, int Width>
using FastestInstruction = Wgmma<T, Width>;

/// Whether ptxas lets a warp write one wgmma's register operand while two others are in flight. An older one
/// serialises every wgmma of such a kernel.
#if __CUDACC_VER_MAJOR__ >= 13
constexpr bool queues_register_operands = true;
#else
constexpr bool queues_register_operands = false;
#endif

/// A long run of multiply-adds keeps the other warpgroup from issuing its wgmma, unless some of them yield
/// the warp scheduler. ptxas arranges that from 12.9 on, but before it only for additions. So with 12.8, an
/// operand of the run passes through an addition of zero after every so many. That would make 12.4 spill.
constexpr int multiply_adds_per_yield = 5;
TILECAST_DEVICE void yield_on([[maybe_unused]] float& operand) {
#if __CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_MINOR__ == 8
    asm("add.rn.f32 %0, %0, 0f00000000;" : "+f"(operand));
#endif
}

/// By a multiplication, since ptxas would give both sides of a move one register.
TILECAST_DEVICE float in_new_register(float value) {
    asm("mul.rn.f32 %0, %0, 0f3f800000;" : "+f"(value));
    return value;
}

// A warpgroup hands registers back to the block, or takes more from it.
template <int Registers>
TILECAST_DEVICE void shrink_registers() {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Registers));
}
template <int Registers>
TILECAST_DEVICE void grow_registers() {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Registers));
}

/// A barrier of the whole block, which different warps may reach at different places.
template <int Threads>
TILECAST_DEVICE void barrier_among_roles() {
    asm volatile("bar.sync 0, %0;" ::"n"(Threads) : "memory");
}

/// A barrier among `Threads` of the block's threads.
template <int Threads>
TILECAST_DEVICE void partial_barrier() {
    asm volatile("bar.sync 1, %0;" ::"n"(Threads) : "memory");
}

// Others, at which some of them only arrive and the rest wait.
template <int Threads>
TILECAST_DEVICE void signal(int channel = 0) {
    asm volatile("bar.arrive %0, %1;" ::"r"(2 + channel), "n"(Threads) : "memory");
}
template <int Threads>
TILECAST_DEVICE void await_signal(int channel = 0) {
    asm volatile("bar.sync %0, %1;" ::"r"(2 + channel), "n"(Threads) : "memory");
}

/// In one instruction.
TILECAST_DEVICE int largest_of_three(int a, int b, int c) { return __vimax3_s32(a, b, c); }

/// Stores two or four 8 x 8 matrices of 16-bit sums, each transposed if asked. Lanes 8i to 8i + 7 name the
/// rows of the i-th.
template <int Count, bool Transposed>
TILECAST_DEVICE void store_matrices(unsigned row_address, const unsigned* words) {
#define TILECAST_STMATRIX(FORM, REGISTERS, ...)                                                            \
    asm volatile("stmatrix.sync.aligned.m8n8." FORM ".shared.b16 [%0], " REGISTERS ";" ::"r"(row_address), \
                 __VA_ARGS__                                                                               \
                 : "memory")
    if constexpr (Count == 2 && Transposed) {
        TILECAST_STMATRIX("x2.trans", "{%1, %2}", "r"(words[0]), "r"(words[1]));
    } else if constexpr (Count == 2) {
        TILECAST_STMATRIX("x2", "{%1, %2}", "r"(words[0]), "r"(words[1]));
    } else if constexpr (Transposed) {
        TILECAST_STMATRIX("x4.trans", "{%1, %2, %3, %4}", "r"(words[0]), "r"(words[1]), "r"(words[2]),
                          "r"(words[3]));
    } else {
        TILECAST_STMATRIX("x4", "{%1, %2, %3, %4}", "r"(words[0]), "r"(words[1]), "r"(words[2]),
                          "r"(words[3]));
    }
#undef TILECAST_STMATRIX
}

/// The reverse, for four matrices.
template <bool Transposed>
TILECAST_DEVICE void load_matrices(unsigned row_address, unsigned* words) {
#define TILECAST_LDMATRIX(FORM)                                                           \
    asm volatile("ldmatrix.sync.aligned.m8n8." FORM ".shared.b16 {%0, %1, %2, %3}, [%4];" \
                 : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])         \
                 : "r"(row_address)                                                       \
                 : "memory")
    if constexpr (Transposed) {
        TILECAST_LDMATRIX("x4.trans");
    } else {
        TILECAST_LDMATRIX("x4");
    }
#undef TILECAST_LDMATRIX
}

}  // namespace tilecast::arch
