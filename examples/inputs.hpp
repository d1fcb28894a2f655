// The matrices that the flags describe.
#pragma once

#include "examples/options.hpp"
#include "support/matrix.hpp"

namespace tilecast::examples {

/// Throws BadFlag for a stride that is too short.
support::Gemm describe_gemm(const Options& options);

/// Throws, naming what does not fit. The system would grant the memory, and kill the program on its use.
void require_host_memory(const Options& options, const support::Gemm& gemm);

support::HostMatrix make_input(const support::Layout& layout, Init init, int64_t k, uint64_t seed);

}  // namespace tilecast::examples
