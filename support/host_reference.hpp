// The reference product on the CPU.
#pragma once

#include <vector>

#include "support/matrix.hpp"

namespace tilecast::support {

/// a[M,K] * b[K,N] in float64, row-major and packed.
std::vector<double> host_reference(const HostMatrix& a, const HostMatrix& b);

}  // namespace tilecast::support
