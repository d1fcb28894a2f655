// Attention in float64 on the CPU.
#pragma once

#include "examples/fmha/tensors.hpp"

namespace tilecast::examples::fmha {

/// How many elements of the output and of the log-sum-exp lie outside CK's tolerance.
int64_t count_mismatches(const Tensors& tensors);

}  // namespace tilecast::examples::fmha
