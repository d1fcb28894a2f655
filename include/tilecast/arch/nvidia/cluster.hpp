// Hopper's clusters: blocks that run together, meet at barriers and reach each other's shared memory.
#pragma once

#include <tilecast/arch/nvidia/primitives.hpp>

namespace tilecast::arch {

// A kernel launched without clusters has clusters of one block.
TILECAST_DEVICE int fresh_cluster_id() {
    int id = 0;
    asm volatile("mov.u32 %0, %%clusterid.x;" : "=r"(id));
    return id;
}
TILECAST_DEVICE int cluster_rank() {
    int rank = 0;
    asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
    return rank;
}

/// The address of the same place in the shared memory of the cluster's block `rank`.
TILECAST_DEVICE unsigned in_block(int rank, unsigned address) {
    unsigned remote = 0;
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(remote) : "r"(address), "r"(rank));
    return remote;
}

/// It has no branch.
TILECAST_DEVICE Words<4> load_from_block_or_zero(bool wanted, int rank, unsigned address) {
    Words<4> values{};
    asm volatile(
        "{ .reg .pred p; setp.ne.b32 p, %5, 0; @p ld.shared::cluster.v4.b32 {%0, %1, %2, %3}, [%4]; }"
        : "+r"(values[0]), "+r"(values[1]), "+r"(values[2]), "+r"(values[3])
        : "r"(in_block(rank, address)), "r"(static_cast<int>(wanted))
        : "memory");
    return values;
}

// The halves of a barrier among all threads of the cluster that have not exited. They publish no writes.
TILECAST_DEVICE void cluster_arrive() { asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory"); }
TILECAST_DEVICE void cluster_wait() { asm volatile("barrier.cluster.wait;" ::: "memory"); }

/// The whole barrier, after which the cluster sees what each block wrote to its own shared memory.
TILECAST_DEVICE void cluster_barrier() {
#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208
    // A full release would also wait for a round trip to the L2 cache.
    asm volatile("fence.release.sync_restrict::shared::cta.cluster;" ::: "memory");
    cluster_arrive();
#else
    asm volatile("barrier.cluster.arrive.release;" ::: "memory");
#endif
    cluster_wait();
}

}  // namespace tilecast::arch
