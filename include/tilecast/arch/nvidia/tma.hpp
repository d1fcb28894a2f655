// Hopper's tensor memory accelerator (TMA).
#pragma once

#include <tilecast/arch/nvidia/mbarrier.hpp>
#include <tilecast/core/tensor_map.hpp>

namespace tilecast::arch {

/// True in exactly one lane of the warp. Under it, ptxas issues a copy with no loop over lanes.
TILECAST_DEVICE bool elect_one() {
    int elected = 0;
    asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.b32 %0, 1, 0, p; }" : "=r"(elected));
    return elected != 0;
}

TILECAST_DEVICE void prefetch(const TensorMap& map) {
    asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}

/// Copies the box at (row, column) to shared memory, with zeros outside the matrix, and counts its bytes
/// on `landed`.
TILECAST_DEVICE void tma_load(unsigned to, const TensorMap& map, int row, int column, Mbarrier landed) {
    asm volatile(
        "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
        " [%0], [%1, {%2, %3}], [%4];" ::"r"(to),
        "l"(&map), "r"(column), "r"(row), "r"(landed.address)
        : "memory");
}

/// The same into each block of the cluster whose bit is set in `blocks`, for one read of global memory.
TILECAST_DEVICE void tma_load_multicast(unsigned to, const TensorMap& map, int row, int column,
                                        Mbarrier landed, unsigned blocks) {
    asm volatile(
        "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
        " [%0], [%1, {%2, %3}], [%4], %5;" ::"r"(to),
        "l"(&map), "r"(column), "r"(row), "r"(landed.address), "h"(static_cast<uint16_t>(blocks))
        : "memory");
}

/// Brings the box only as far as the L2 cache, which sees every write, so this may run ahead of a writer.
TILECAST_DEVICE void tma_prefetch(const TensorMap& map, int row, int column) {
    asm volatile("cp.async.bulk.prefetch.tensor.2d.L2.global [%0, {%1, %2}];" ::"l"(&map), "r"(column),
                 "r"(row)
                 : "memory");
}

/// For a map of four dimensions, of which `strip` indexes the second.
TILECAST_DEVICE void tma_load(unsigned to, const TensorMap& map, int batch, int row, int strip, int column,
                              Mbarrier landed) {
    asm volatile(
        "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes"
        " [%0], [%1, {%2, %3, %4, %5}], [%6];" ::"r"(to),
        "l"(&map), "r"(column), "r"(strip), "r"(row), "r"(batch), "r"(landed.address)
        : "memory");
}

/// The first three for such a map, from its first strip on.
TILECAST_DEVICE void tma_load(unsigned to, const TensorMap& map, int batch, int row, int column,
                              Mbarrier landed) {
    tma_load(to, map, batch, row, 0, column, landed);
}
TILECAST_DEVICE void tma_load_multicast(unsigned to, const TensorMap& map, int batch, int row, int column,
                                        Mbarrier landed, unsigned blocks) {
    asm volatile(
        "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
        " [%0], [%1, {%2, 0, %3, %4}], [%5], %6;" ::"r"(to),
        "l"(&map), "r"(column), "r"(row), "r"(batch), "r"(landed.address), "h"(static_cast<uint16_t>(blocks))
        : "memory");
}
TILECAST_DEVICE void tma_prefetch(const TensorMap& map, int batch, int row, int column) {
    asm volatile("cp.async.bulk.prefetch.tensor.4d.L2.global [%0, {%1, 0, %2, %3}];" ::"l"(&map), "r"(column),
                 "r"(row), "r"(batch)
                 : "memory");
}

/// Starts to copy a box from shared memory to a map of four dimensions, and leaves out what lies outside it.
TILECAST_DEVICE void tma_store(const TensorMap& map, unsigned from, int batch, int row, int strip,
                               int column) {
    asm volatile(
        "cp.async.bulk.tensor.4d.global.shared::cta.bulk_group [%0, {%1, %2, %3, %4}], [%5];"
        "cp.async.bulk.commit_group;" ::"l"(&map),
        "r"(column), "r"(strip), "r"(row), "r"(batch), "r"(from)
        : "memory");
}

/// Returns once this thread's stores have read their shared memory. A block must not exit before that.
TILECAST_DEVICE void wait_for_tma_stores() { asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory"); }

/// Starts to bring whole, aligned vectors to the L2 cache.
TILECAST_DEVICE void prefetch_vectors(const void* first, int bytes) {
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(first), "r"(bytes) : "memory");
}

}  // namespace tilecast::arch
