// A caller's problem, checked and with its defaults filled in.
#pragma once

#include <tilecast/core/matrix.hpp>
#include <tilecast/table.hpp>

#include "dispatch/descriptor.hpp"

namespace tilecast::TILECAST_BACKEND {

struct Problem {
    Matrix a, b, c;
    Major a_major, b_major;  ///< as declared: with a side of 1, the strides cannot tell
    int a_dtype, b_dtype, c_dtype;
    const char* instance;
    int split_k;
    int schedule;
    char* workspace;
    size_t workspace_bytes;
    TargetName b_target;  ///< empty if B is plain; otherwise `b` includes the format's padding
};

/// A plain B that is to be preshuffled.
struct Weights {
    Matrix b;
    int k;
    int dtype;
    const char* target;
};

/// Checks all that does not depend on the memory behind the pointers, which may be NULL.
tilecast_status read_problem(const tilecast_problem* given, Problem& problem);
tilecast_status read_weights(const tilecast_weights* given, Weights& weights);

/// Checks that a problem's memory is there, and that nothing that is written overlaps anything else.
tilecast_status check_memory(const Problem& problem);
tilecast_status check_memory(const Matrix& b, const Matrix& out);

}  // namespace tilecast::TILECAST_BACKEND
