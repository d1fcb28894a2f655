// All that the host code needs of a GPU runtime. hip/ and cuda/ each implement it.
#pragma once

#include <tilecast/core/shape.hpp>
#include <tilecast/core/tensor_map.hpp>
#include <tilecast/table.hpp>

#include <span>

namespace tilecast::TILECAST_BACKEND {

struct Device {
    char architecture[32];  ///< "gfx942", "sm_90"
    int units;              ///< compute units, or multiprocessors
    int unit_shared_bytes;
    int block_shared_bytes;
    /// By a cluster's size, how many run at once with one block to a unit. A cluster stays within one group
    /// of units, so this is often less than units / size. Zero for sizes that the device lacks.
    int clusters[max_cluster_blocks + 1];
};

struct Grid {
    int64_t blocks;
    int cluster_blocks = 1;
    bool may_start_early = true;  ///< while the kernel before it runs, where the GPU can do that
};

/// All that a tensor map says of a tensor but its address. The contiguous dimension comes first, and those
/// past the rank are zero. A box's rows are one swizzle wide: 32, 64 or 128 bytes.
struct TensorLayout {
    static constexpr int max_rank = 4;

    uint64_t strides[max_rank - 1];  ///< in bytes, from the second dimension on
    uint32_t sizes[max_rank];
    uint16_t box[max_rank];
    int rank;
    int element_bytes;  ///< 1 or 2
};

struct MappedTensor {
    TensorLayout layout;
    void* data;
    TensorMap* map;  ///< receives the encoding
};

namespace gpu {

tilecast_status current_device(int& ordinal);
tilecast_status describe_device(const tilecast_library& library, int ordinal, Device& device);

/// One of the target's kind, without asking the runtime.
Device imagine_device(const TargetRow& target, int units);

/// How well the device runs a target's code: 0 for not at all, and more for a closer match.
int affinity(const Device& device, const TargetRow& target);

/// Encodes all the TMA tensor maps of one launch. Encodings are cached by layout.
tilecast_status encode_tensor_maps(std::span<const MappedTensor> tensors);

/// Queues a kernel whose one parameter is `*arguments`.
tilecast_status launch(const KernelRow& kernel, Grid grid, const void* arguments, void* stream);

}  // namespace gpu
}  // namespace tilecast::TILECAST_BACKEND
