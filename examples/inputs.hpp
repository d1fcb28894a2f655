// The values of A and B, and of their scales.
#pragma once

#include "examples/workload.hpp"

namespace tilecast::examples {

class Input {
public:
    Input(const support::Gemm& gemm, const Operand& operand, Init init);

    const HostBatch& values() const { return values_; }
    const std::optional<HostBatch>& scales() const { return scales_; }

    /// The numbers that one product multiplies. With scales, they are in fp32, which holds them exactly.
    support::HostMatrix dequantized(int64_t product) const;

private:
    Side side_;
    HostBatch values_;
    std::optional<HostBatch> scales_;
    int64_t scale_depth_ = 0;
};

}  // namespace tilecast::examples
