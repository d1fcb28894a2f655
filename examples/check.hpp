// Checking every product of a run against its float64 reference.
#pragma once

#include "examples/inputs.hpp"
#include "support/validate.hpp"

namespace tilecast::examples {

struct Check {
    support::Tolerance tolerance;  ///< each product has its own; this is that of the last one checked
    std::string failure;           ///< empty if all passed

    bool passed() const { return failure.empty(); }
};

/// Stops at the first product that is wrong.
Check check_products(const Options& options, const support::Stream& stream, const Input& a, const Input& b,
                     HostBatch c, support::Accumulation accumulation);

}  // namespace tilecast::examples
