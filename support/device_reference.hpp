// Random inputs, the float64 reference product and the comparison with it, all in device memory.
#pragma once

#include <vector>

#include "support/gpu.hpp"
#include "support/kernels.hpp"
#include "support/layout.hpp"

namespace tilecast::support {

/// Fills a buffer with uniform random values: in [-1, 1], or the integers of random_reach(type, c_type).
void randomize(const Stream& stream, const DeviceBuffer& buffer, const DataType& type, uint64_t seed,
               const DataType& c_type = int32);

void launch_empty_kernel(const Stream& stream);

class DeviceReference {
public:
    /// The device memory that a product of this size needs.
    static size_t bytes_for(Size size);

    /// Serves any product whose bytes_for is at most `bytes`.
    DeviceReference(const Stream& stream, size_t bytes);

    void compute(const Gemm& gemm, const void* a, const void* b);

    /// norm(C - reference) / norm(reference), for the product last computed. NaN if C holds one.
    double relative_error(const void* c) const;

    /// The product last computed, row-major and packed.
    std::vector<double> download() const;

private:
    const Stream* stream_;
    DeviceBuffer memory_;
    DeviceBuffer shares_;
    kernels::Matrix c_{};  ///< without its data
    double* product_ = nullptr;
};

}  // namespace tilecast::support
