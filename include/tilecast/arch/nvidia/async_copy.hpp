// Ampere's copies from global to shared memory, which pass through no register.
#pragma once

#include <tilecast/arch/nvidia/primitives.hpp>

namespace tilecast::arch {

TILECAST_DEVICE unsigned lane_destination(unsigned destination) {
    return destination + threadIdx.x % wave_size * vector_bytes;
}

/// Starts to copy a vector for each lane of the warp, to `destination` + 16 × the lane's number. A disabled
/// buffer's copy does nothing.
TILECAST_DEVICE void copy_async(unsigned destination, BufferResource buffer, unsigned lane_offset,
                                unsigned wave_offset) {
    // The address is added up here for the same reason as in BufferResource::load.
    asm volatile(
        "{ .reg .pred p; .reg .b64 at; setp.ne.b32 p, %3, 0; mad.wide.u32 at, %2, 1, %1; "
        "@p cp.async.cg.shared.global [%0], [at], 16; }"
        :
        : "r"(lane_destination(destination)), "l"(buffer.base + wave_offset), "r"(lane_offset),
          "r"(static_cast<int>(buffer.enabled))
        : "memory");
}
TILECAST_DEVICE void copy_async_or_zero(bool wanted, unsigned destination, BufferResource buffer,
                                        unsigned lane_offset, unsigned wave_offset) {
    copy_async(destination, {buffer.base, buffer.enabled && wanted}, lane_offset, wave_offset);
    if (!wanted) store_shared(lane_destination(destination), Words<4>{});
}

/// Starts to copy a word, or a vector, which brings the rest of its line to the L2 cache. It has no branch.
template <int Size>
TILECAST_DEVICE void copy_async_if(bool wanted, unsigned to, const char* from) {
#define TILECAST_COPY(FORM)                                                                                \
    asm volatile("{ .reg .pred p; setp.ne.b32 p, %2, 0; @p cp.async." FORM " [%0], [%1], %3; }" ::"r"(to), \
                 "l"(from), "r"(static_cast<int>(wanted)), "n"(Size)                                       \
                 : "memory")
    if constexpr (Size == vector_bytes) {
        TILECAST_COPY("cg.shared.global.L2::128B");
    } else {
        TILECAST_COPY("ca.shared.global");
    }
#undef TILECAST_COPY
}

/// Starts to copy the first `bytes` of an aligned `Size`, and fills the rest with zeros.
template <int Size>
TILECAST_DEVICE void copy_part_async(unsigned to, const char* from, int bytes) {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(to), "l"(from), "n"(Size), "r"(bytes)
                 : "memory");
}

/// Starts to copy a vector, or to write zeros in its place without reading it.
TILECAST_DEVICE void copy_vector_or_zeros(bool wanted, unsigned to, const char* from) {
    asm volatile(
        "{ .reg .pred p; setp.eq.b32 p, %2, 0; cp.async.cg.shared.global.L2::128B [%0], [%1], 16, p; }"
        :
        : "r"(to), "l"(from), "r"(static_cast<int>(wanted))
        : "memory");
}

TILECAST_DEVICE void begin_copies() {}

/// The copies since the last call are a group, even if there are none.
TILECAST_DEVICE void end_copy_group() { asm volatile("cp.async.commit_group;" ::: "memory"); }

/// Waits for all of this lane's copies but the latest `Copies`. Those are `Groups` whole groups, and all
/// copies since the last group ended.
template <int Groups, int Copies>
TILECAST_DEVICE void wait_for_copies() {
    asm volatile("cp.async.wait_group %0;" ::"n"(Groups) : "memory");
}

}  // namespace tilecast::arch
