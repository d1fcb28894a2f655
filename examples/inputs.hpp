// The matrices that the flags describe.
#pragma once

#include "examples/options.hpp"
#include "support/matrix.hpp"

namespace tilecast::examples {

/// Throws BadFlag for a stride that the matrix cannot have.
support::Gemm describe_gemm(const Options& options);

/// Throws, naming what does not fit. The system would grant the memory, and kill the program on its use.
void require_host_memory(const Options& options, const support::Gemm& gemm);

enum class Operand { a, b };

support::HostMatrix make_input(const support::Gemm& gemm, Operand operand, Init init);

}  // namespace tilecast::examples
