// runtime/gpu.hpp on the CUDA runtime.
#include "runtime/gpu.hpp"

#include <cinttypes>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "common/dtype.hpp"
#include "common/rows.hpp"
#include "runtime/cuda/check.hpp"
#include "runtime/cuda/hopper_clusters.hpp"
#include "runtime/cuda/shared_memory.hpp"
#include "runtime/cuda/tensor_map.hpp"

namespace tilecast::TILECAST_BACKEND::gpu {
namespace {

/// The compute capability in "sm_90" or "sm_90a".
long capability_of(const char* name) { return std::strtol(name + std::strlen("sm_"), nullptr, 10); }

/// Hopper brought clusters and dependent launch. Kernels of older targets use neither, on any GPU.
bool is_hopper_or_later(const TargetRow& target) { return capability_of(target.name) >= 90; }

cudaLaunchAttribute cluster_of(int blocks) {
    cudaLaunchAttribute attribute{};
    attribute.id = cudaLaunchAttributeClusterDimension;
    attribute.val.clusterDim = {static_cast<unsigned>(blocks), 1, 1};
    return attribute;
}

/// Asks about a small kernel with so much shared memory that each block has a multiprocessor to itself.
tilecast_status count_clusters(const TargetRow& target, Device& device) {
    TILECAST_TRY(allow_shared_memory(target.reduce(), device.block_shared_bytes));
    for (int blocks = 2; blocks <= max_cluster_blocks; ++blocks) {
        cudaLaunchAttribute cluster = cluster_of(blocks);
        const cudaLaunchConfig_t config{dim3(blocks),
                                        dim3(ReduceArguments::threads),
                                        static_cast<size_t>(device.block_shared_bytes),
                                        nullptr,
                                        &cluster,
                                        1};
        TILECAST_TRY(
            check("cudaOccupancyMaxActiveClusters",
                  cudaOccupancyMaxActiveClusters(&device.clusters[blocks], target.reduce(), &config)));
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
        if (is_hopper_or_later(target) && affinity(device, library, target) > 0)
            return count_clusters(target, device);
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
    if (is_hopper_or_later(target)) set_hopper_clusters(device);
    return device;
}

int affinity(const Device& device, const tilecast_library& /*library*/, const TargetRow& target) {
    // A target that ends in "a" uses instructions of that one architecture. Any other runs on later ones too.
    const long built = capability_of(target.name), present = capability_of(device.architecture);
    const bool specific = target.name[std::strlen(target.name) - 1] == 'a';
    return (specific ? present == built : present >= built) ? static_cast<int>(built) : 0;
}

tilecast_status launch(const Launch& launch, void* stream) {
    if (launch.blocks > INT_MAX) {
        return fail(TILECAST_UNSUPPORTED_PROBLEM,
                    "the problem needs %" PRId64 " blocks, more than one launch takes", launch.blocks);
    }
    const void* const kernel = launch.kernel();
    TILECAST_TRY(allow_shared_memory(kernel, launch.shared_bytes));

    cudaLaunchAttribute attributes[2] = {};
    unsigned count = 0;
    if (is_hopper_or_later(launch.target)) {
        // The kernel may start early; it calls arch::follow_previous_kernel before it touches memory.
        attributes[count].id = cudaLaunchAttributeProgrammaticStreamSerialization;
        attributes[count++].val.programmaticStreamSerializationAllowed = 1;
    }
    if (launch.cluster_blocks > 1) attributes[count++] = cluster_of(launch.cluster_blocks);

    const cudaLaunchConfig_t config{dim3(static_cast<unsigned>(launch.blocks)),
                                    dim3(launch.threads),
                                    static_cast<size_t>(launch.shared_bytes),
                                    static_cast<cudaStream_t>(stream),
                                    attributes,
                                    count};
    void* arguments[] = {const_cast<void*>(launch.arguments)};
    return check("cudaLaunchKernelExC", cudaLaunchKernelExC(&config, kernel, arguments));
}

tilecast_status launch_gemm(const Launch& gemm, const InstanceRow& instance, void* stream) {
    if (instance.loads != Loads::tma) return launch(gemm, stream);

    TmaGemmArguments arguments{{}, {}, *static_cast<const GemmArguments*>(gemm.arguments)};
    const Shape tile = instance.block_tile;
    const Batch& batch = arguments.gemm.batch;
    const Tiles a{a_major(instance),  tile.m,      tile.k,
                  instance.cluster.n, batch.count, arguments.gemm.is_layered,
                  batch.is_grouped()};
    const Tiles b{b_major(instance),
                  tile.n,
                  tile.k / find_dtype(instance.b_dtype)->per_byte,
                  instance.cluster.m,
                  batch.count,
                  arguments.gemm.is_layered,
                  false};
    TILECAST_TRY(make_operand_maps(arguments.gemm.a, a, arguments.a));
    TILECAST_TRY(make_operand_maps(arguments.gemm.b, b, arguments.b));
    Launch with_maps = gemm;
    with_maps.arguments = &arguments;
    return launch(with_maps, stream);
}

}  // namespace tilecast::TILECAST_BACKEND::gpu
