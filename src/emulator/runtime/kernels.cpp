// Launching a kernel, and asking how many of its blocks fit.
#include <tilecast/emulator/testing.hpp>

#include "engine/finding.hpp"
#include "engine/launch.hpp"
#include "runtime/devices.hpp"
#include "runtime/errors.hpp"

#include <algorithm>

namespace tilecast::emulator {
namespace {

/// Stands for the limit that registers set on a GPU, which the emulator cannot know.
constexpr size_t most_resident_blocks = 2;

const KernelInfo& kernel_at(const void* address) {
    return *static_cast<const KernelInfo*>(required(address, "the kernel", hipErrorInvalidDeviceFunction));
}

void check_shape(const KernelInfo& kernel, const hipDeviceProp_t& device, dim3 grid, dim3 block,
                 size_t shared_bytes) {
    const auto refuse = [](const auto&... parts) {
        throw HipError(hipErrorInvalidConfiguration, text(parts...));
    };
    if (grid.y != 1 || grid.z != 1 || block.y != 1 || block.z != 1)
        refuse("the emulator runs only 1-D grids and blocks");
    if (shared_bytes != 0)
        refuse("the emulator has no dynamic LDS, and the launch asks for ", shared_bytes, " bytes");
    if (block.x != static_cast<unsigned>(kernel.threads)) {
        refuse("a block of ", block.x, " threads, for a kernel built for ", kernel.threads);
    }
    if (kernel.threads < 1 || kernel.threads > device.maxThreadsPerBlock) {
        refuse("a block of ", block.x, " threads; it must have from 1 to ", device.maxThreadsPerBlock);
    }
    // An AMD dispatch counts the grid in threads, in 32 bits.
    if (grid.x == 0 || uint64_t{grid.x} * block.x > UINT32_MAX) {
        refuse("a grid of ", grid.x, " blocks of ", block.x, " threads; it must have from 1 to ", UINT32_MAX,
               " threads");
    }
}

}  // namespace

hipError_t hip::hipLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                                size_t shared_bytes, hipStream_t stream) {
    return guarded([&] {
        const KernelInfo& info = kernel_at(kernel);
        const hipDeviceProp_t device = current_device();
        check_shape(info, device, grid, block, shared_bytes);
        LaunchLog::add(stream);
        run({.kernel = &info,
             .arguments = required(*required(arguments, "the list of arguments"), "the argument"),
             .blocks = grid.x,
             .lds_capacity = device.sharedMemPerBlock,
             .skipped_barrier = SkippedBarrier::of_this_thread(),
             .access_counter = AccessCounter::of_this_thread()});
    });
}

hipError_t hip::hipOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* kernel, int threads,
                                                             size_t shared_bytes) {
    return guarded([&] {
        const hipDeviceProp_t device = current_device();
        if (threads < 1 || threads > device.maxThreadsPerBlock) {
            throw HipError(hipErrorInvalidValue, text("a block cannot have ", threads, " threads"));
        }
        const size_t lds_bytes = std::max<size_t>(kernel_at(kernel).shared_bytes + shared_bytes, 1);
        *required(blocks, "blocks") =
            static_cast<int>(std::min(device.sharedMemPerBlock / lds_bytes, most_resident_blocks));
    });
}

}  // namespace tilecast::emulator
