// The products that the flags describe: their matrices, their scales and the memory that they take.
#pragma once

#include <optional>

#include "examples/batch.hpp"
#include "examples/options.hpp"

namespace tilecast::examples {

enum class Side { a, b };

/// A packed matrix with a row for each row of A or column of B, and a column for each `depth` of K.
struct Scales {
    tilecast_scaling scaling;
    int64_t depth;
    BatchLayout layout;
};

/// A or B.
struct Operand {
    Side side;
    BatchLayout values;
    std::optional<Scales> scales;
};

struct Workload {
    support::Gemm gemm;  ///< one product
    Operand a, b;
    BatchLayout c;

    int64_t products() const { return c.count; }
    double flops() const { return gemm.size().flops() * static_cast<double>(products()); }
    /// What one run must read and write.
    size_t traffic_bytes() const;

    /// The library's description of it, with every choice left open and no memory.
    Problem problem() const;
};

/// Throws BadFlag for a stride that the matrix cannot have.
Workload describe_workload(const Program& program, const Options& options);

/// Throws, naming what does not fit. The system would grant the memory, and kill the program on its use.
void require_host_memory(const Options& options, const Workload& workload);

}  // namespace tilecast::examples
