// The values of -init=1.
#pragma once

#include "support/layout.hpp"

namespace tilecast::examples {

/// Values that rise by `step` from `first`, and start again after `period` elements.
struct Ramp {
    int period;  ///< a prime, so that lines differ
    double first, step;

    /// For A or B of `gemm`. Its values are distinct and exact in `type`, and small enough to keep C finite.
    static Ramp of(const support::DataType& type, const support::Gemm& gemm);

    double operator()(int64_t index) const { return first + static_cast<double>(index % period) * step; }
};

}  // namespace tilecast::examples
