// When a launch may overlap the kernel before it, by programmatic dependent launch.
#pragma once

#include <cuda_runtime_api.h>

namespace tilecast::TILECAST_BACKEND::gpu {

/// In a graph, the overlap costs about 0.2 us after a kernel that does not release its dependents early. So
/// a captured launch asks for it only after one of ours, or after a kernel that itself asked for it.
class Overlap {
public:
    explicit Overlap(cudaStream_t stream);

    bool pays() const { return pays_; }

    /// After the launch.
    void remember_kernel() const;

private:
    cudaStream_t stream_;
    bool is_captured_ = false, pays_ = true;
};

}  // namespace tilecast::TILECAST_BACKEND::gpu
