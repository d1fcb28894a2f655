// A caller's problem, checked and with its defaults filled in.
#pragma once

#include <tilecast/ops/gemm/arguments.hpp>
#include <tilecast/table.hpp>

#include "common/overlap.hpp"
#include "ops/gemm/check/preshuffled_descriptor.hpp"

namespace tilecast::TILECAST_BACKEND {

struct Problem {
    GemmOperand a, b;
    Matrix c;
    int k;
    int n;                   ///< B's rows, without a preshuffled B's padding
    Major a_major, b_major;  ///< as declared: with a side of 1, the strides cannot tell
    bool column_major_c;
    int a_dtype, b_dtype, c_dtype;
    const char* instance;
    int split_k;
    int schedule;
    char* workspace;
    size_t workspace_bytes;
    TargetName b_target;  ///< empty if B is plain; otherwise `b` includes the format's padding
    Batch batch;
    int typical_rows;  ///< M, unless the groups are masked
    Fusion fusion;
    /// An instance's scale_depth must divide this. It is 0 if no scales change along K.
    int scale_span;
    const char* functor;
    size_t functor_bytes;
    bool batch_invariant;
    bool zeroes_ungrouped_rows;
    const char* missing;  ///< scales that are asked for and have no data, which only a query allows

    // Only a mixture of experts sets these.
    /// In device memory: which row of `a` each of the product's is. NULL: the same, as it must be if A is
    /// repacked.
    const int32_t* gathered_rows;
    bool keeps_partials;  ///< whether the caller adds split-K's parts, in a kernel that it launches anyway

    bool is_empty() const { return c.rows == 0 || c.columns == 0; }
};

/// Checks all that does not depend on the memory behind the pointers, which may be NULL.
tilecast_status read_problem(const tilecast_problem* given, Problem& problem);

/// Checks that the memory is there, and that nothing that is written overlaps anything else.
tilecast_status check_memory(const Problem& problem);

/// The part of that for B, its scales and the bias.
tilecast_status check_weights(const Problem& problem, const Region (&written)[2]);

// The last two steps of read_problem, in order. The matrices and the batch are read before them.

/// The scales of tensors and rows go to the problem's Fusion, and those along K to its inputs.
tilecast_status read_scales(const tilecast_problem& given, Problem& problem);

/// Completes the problem's Fusion.
tilecast_status read_fusion(const tilecast_problem& given, Problem& problem);

}  // namespace tilecast::TILECAST_BACKEND
