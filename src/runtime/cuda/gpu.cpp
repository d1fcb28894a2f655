// runtime/gpu.hpp on the CUDA runtime.
#include "runtime/gpu.hpp"

#include <cinttypes>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <optional>

#include "common/rows.hpp"
#include "runtime/cuda/check.hpp"
#include "runtime/cuda/hopper_clusters.hpp"
#include "runtime/cuda/overlap.hpp"
#include "runtime/cuda/shared_memory.hpp"

namespace tilecast::TILECAST_BACKEND::gpu {
namespace {

/// The compute capability in "sm_90" or "sm_90a".
long capability_of(const char* name) { return std::strtol(name + std::strlen("sm_"), nullptr, 10); }

/// Hopper brought clusters and dependent launch. Kernels of older targets use neither, on any GPU.
bool is_hopper_or_later(const char* target) { return capability_of(target) >= 90; }

cudaLaunchAttribute cluster_of(int blocks) {
    cudaLaunchAttribute attribute{};
    attribute.id = cudaLaunchAttributeClusterDimension;
    attribute.val.clusterDim = {static_cast<unsigned>(blocks), 1, 1};
    return attribute;
}

/// Asks about a launch with so much shared memory that each block has a multiprocessor to itself.
tilecast_status count_clusters(const KernelRow& probe, Device& device) {
    TILECAST_TRY(allow_shared_memory(probe.address(), device.block_shared_bytes));
    for (int blocks = 2; blocks <= max_cluster_blocks; ++blocks) {
        cudaLaunchAttribute cluster = cluster_of(blocks);
        const cudaLaunchConfig_t config{dim3(blocks),
                                        dim3(probe.threads),
                                        static_cast<size_t>(device.block_shared_bytes),
                                        nullptr,
                                        &cluster,
                                        1};
        TILECAST_TRY(
            check("cudaOccupancyMaxActiveClusters",
                  cudaOccupancyMaxActiveClusters(&device.clusters[blocks], probe.address(), &config)));
    }
    return TILECAST_SUCCESS;
}

}  // namespace

tilecast_status current_device(int& ordinal) { return check("cudaGetDevice", cudaGetDevice(&ordinal)); }

tilecast_status describe_device(const tilecast_library& library, int ordinal, Device& device) {
    const auto get = [&](int& value, cudaDeviceAttr attribute) {
        return check("cudaDeviceGetAttribute", cudaDeviceGetAttribute(&value, attribute, ordinal));
    };
    int major = 0, minor = 0;
    TILECAST_TRY(get(major, cudaDevAttrComputeCapabilityMajor));
    TILECAST_TRY(get(minor, cudaDevAttrComputeCapabilityMinor));
    TILECAST_TRY(get(device.units, cudaDevAttrMultiProcessorCount));
    TILECAST_TRY(get(device.unit_shared_bytes, cudaDevAttrMaxSharedMemoryPerMultiprocessor));
    TILECAST_TRY(get(device.block_shared_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin));
    static_cast<void>(
        std::snprintf(device.architecture, sizeof(device.architecture), "sm_%d%d", major, minor));
    device.clusters[1] = device.units;
    for (const TargetRow& target : targets_of(library)) {
        if (target.probe != nullptr && affinity(device, target) > 0)
            return count_clusters(target.probe(), device);
    }
    return TILECAST_SUCCESS;
}

Device imagine_device(const TargetRow& target, int units) {
    constexpr int reserved_shared_bytes = 1024;  // for each block
    Device device{};
    static_cast<void>(std::snprintf(device.architecture, sizeof(device.architecture), "sm_%ld",
                                    capability_of(target.name)));
    device.units = device.clusters[1] = units;
    device.block_shared_bytes = target.figures.block_shared_bytes;
    device.unit_shared_bytes = device.block_shared_bytes + reserved_shared_bytes;
    if (is_hopper_or_later(target.name)) set_hopper_clusters(device);
    return device;
}

int affinity(const Device& device, const TargetRow& target) {
    // A target that ends in "a" uses instructions of that one architecture. Any other runs on later ones too.
    const long built = capability_of(target.name), present = capability_of(device.architecture);
    const bool specific = target.name[std::strlen(target.name) - 1] == 'a';
    return (specific ? present == built : present >= built) ? static_cast<int>(built) : 0;
}

tilecast_status launch(const KernelRow& kernel, Grid grid, const void* arguments, void* stream) {
    if (grid.blocks > INT_MAX) {
        return fail(TILECAST_UNSUPPORTED_PROBLEM,
                    "kernel %s needs %" PRId64 " blocks, more than one launch takes", kernel.name,
                    grid.blocks);
    }
    const void* const address = kernel.address();
    TILECAST_TRY(allow_shared_memory(address, kernel.shared_bytes));

    cudaLaunchAttribute attributes[2] = {};
    unsigned count = 0;
    std::optional<Overlap> overlap;
    if (is_hopper_or_later(kernel.target)) overlap.emplace(static_cast<cudaStream_t>(stream));
    if (overlap && overlap->pays() && grid.may_start_early) {
        // The kernel may start early; it calls arch::grid_dependency_wait before it depends on the last one.
        attributes[count].id = cudaLaunchAttributeProgrammaticStreamSerialization;
        attributes[count++].val.programmaticStreamSerializationAllowed = 1;
    }
    if (grid.cluster_blocks > 1) attributes[count++] = cluster_of(grid.cluster_blocks);

    const cudaLaunchConfig_t config{dim3(static_cast<unsigned>(grid.blocks)),
                                    dim3(kernel.threads),
                                    static_cast<size_t>(kernel.shared_bytes),
                                    static_cast<cudaStream_t>(stream),
                                    attributes,
                                    count};
    void* parameters[] = {const_cast<void*>(arguments)};
    TILECAST_TRY(check("cudaLaunchKernelExC", cudaLaunchKernelExC(&config, address, parameters)));
    if (overlap) overlap->remember_kernel();
    return TILECAST_SUCCESS;
}

}  // namespace tilecast::TILECAST_BACKEND::gpu
