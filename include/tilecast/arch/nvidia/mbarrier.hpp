// Hopper's mbarrier, and the small copies that can arrive at one.
#pragma once

#include <tilecast/arch/nvidia/cluster.hpp>

namespace tilecast::arch {

/// A barrier in shared memory. A phase ends when `count` threads and all the expected bytes have arrived.
struct Mbarrier {
    static constexpr int bytes = 8;

    unsigned address;

    TILECAST_DEVICE void init(int count) const {
        asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address), "r"(count) : "memory");
    }
    /// Makes this thread's init() calls visible to TMA, and to the cluster at its next barrier.
    static TILECAST_DEVICE void publish_inits() {
        asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
    }

    TILECAST_DEVICE void arrive() const {
        asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(address) : "memory");
    }
    TILECAST_DEVICE void arrive_in_block(int rank) const {
        asm volatile("mbarrier.arrive.shared::cluster.b64 _, [%0];" ::"r"(in_block(rank, address))
                     : "memory");
    }
    TILECAST_DEVICE void arrive_expect_tx(int copied_bytes) const {
        asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address),
                     "r"(copied_bytes)
                     : "memory");
    }

    /// Keeps the phase from ending before this thread's copy_word_async() calls have landed.
    TILECAST_DEVICE void expect_own_copies() const {
        asm volatile("cp.async.mbarrier.arrive.shared::cta.b64 [%0];" ::"r"(address) : "memory");
    }

    /// This thread's arrival comes when its cp.async copies so far have landed.
    TILECAST_DEVICE void arrive_after_own_copies() const {
        asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(address) : "memory");
    }

    /// Returns once the phase of this parity has ended. On a new barrier, parity 1 counts as ended.
    TILECAST_DEVICE void wait(unsigned parity) const {
        asm volatile(
            "{ .reg .pred done;\n"
            "again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n"
            "@!done bra again; }" ::"r"(address),
            "r"(parity)
            : "memory");
    }
    /// One try of wait().
    TILECAST_DEVICE bool try_wait(unsigned parity) const {
        int has_ended = 0;
        asm volatile(
            "{ .reg .pred done; mbarrier.try_wait.parity.shared::cta.b64 done, [%1], %2; "
            "selp.b32 %0, 1, 0, done; }"
            : "=r"(has_ended)
            : "r"(address), "r"(parity)
            : "memory");
        return has_ended != 0;
    }
};

/// Starts to copy `words[index]` to shared memory.
TILECAST_DEVICE void copy_word_async(unsigned to, const void* words, unsigned index) {
    asm volatile(
        "{ .reg .b64 at; mad.wide.u32 at, %2, 4, %1; cp.async.ca.shared.global [%0], [at], 4; }" ::"r"(to),
        "l"(words), "r"(index)
        : "memory");
}

}  // namespace tilecast::arch
