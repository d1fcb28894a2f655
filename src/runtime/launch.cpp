// The host's side of tilecast_add_kernel: it chooses a kernel's target as a dispatch library does.
#include <tilecast/own/launch.hpp>

#include <cinttypes>
#include <span>

#include "common/cache.hpp"
#include "common/message.hpp"
#include "runtime/gpu.hpp"

namespace tilecast::TILECAST_BACKEND {
namespace {

constinit Cache<int64_t, Device, 64, hash_of_bytes<int64_t>> devices;

tilecast_status find_device(Device& device) {
    int ordinal = 0;
    TILECAST_TRY(gpu::current_device(ordinal));
    if (!devices.find(ordinal, device)) {
        TILECAST_TRY(gpu::describe_device(tilecast_library{}, ordinal, device));
        devices.keep(ordinal, device);
    }
    return TILECAST_SUCCESS;
}

TargetRow target_of(const KernelRow& row) {
    TargetRow target{};
    target.name = row.target;
    return target;
}

/// Null if the device runs none, and the first of equals.
const KernelRow* best_for(const Device& device, std::span<const KernelRow> rows) {
    const KernelRow* best = nullptr;
    int best_affinity = 0;
    for (const KernelRow& row : rows) {
        if (const int affinity = gpu::affinity(device, tilecast_library{}, target_of(row));
            affinity > best_affinity) {
            best = &row;
            best_affinity = affinity;
        }
    }
    return best;
}

tilecast_status launch(const char* name, std::span<const KernelRow> rows, const void* arguments,
                       void* stream) {
    Device device{};
    TILECAST_TRY(find_device(device));
    const KernelRow* const row = best_for(device, rows);
    if (row == nullptr) {
        fail(TILECAST_UNSUPPORTED_DEVICE, "kernel %s does not run on this GPU, a %s; it was built for", name,
             device.architecture);
        for (const KernelRow& built : rows) add_to_message(" %s", built.target);
        return TILECAST_UNSUPPORTED_DEVICE;
    }
    if (row->shared_bytes > device.block_shared_bytes) {
        return fail(TILECAST_UNSUPPORTED_DEVICE, "kernel %s needs %d bytes of shared memory; this %s has %d",
                    name, row->shared_bytes, device.architecture, device.block_shared_bytes);
    }
    if (const char* const reason = row->refusal(arguments))
        return fail(TILECAST_UNSUPPORTED_PROBLEM, "kernel %s: %s", name, reason);

    const int64_t blocks = row->blocks(arguments);
    if (blocks < 0 || blocks > INT32_MAX)
        return fail(TILECAST_BAD_SIZE, "kernel %s asks for %" PRId64 " blocks", name, blocks);
    if (blocks == 0) return TILECAST_SUCCESS;
    return gpu::launch({target_of(*row), row->address, blocks, row->threads, row->shared_bytes, 1, arguments},
                       stream);
}

}  // namespace

Status launch_kernel(const char* name, const KernelRow* rows, size_t count, const void* arguments,
                     void* stream) {
    const tilecast_status code = launch(name, {rows, count}, arguments, stream);
    return {code, code == TILECAST_SUCCESS ? "" : last_message()};
}

}  // namespace tilecast::TILECAST_BACKEND
