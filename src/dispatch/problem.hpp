// A caller's problem, checked and with its defaults filled in.
#pragma once

#include <tilecast/core/arguments.hpp>
#include <tilecast/table.hpp>

#include "dispatch/descriptor.hpp"

namespace tilecast::TILECAST_BACKEND {

struct Problem {
    Input a, b;
    Matrix c;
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
    Fusion fusion;
    /// An instance's scale_depth must divide this. It is 0 if no scales change along K.
    int scale_span;
    const char* functor;
    size_t functor_bytes;
    bool batch_invariant;
    bool zeroes_ungrouped_rows;
    const char* missing;  ///< scales that are asked for and have no data, which only a query allows

    bool is_empty() const { return c.rows == 0 || c.columns == 0; }
};

/// Checks all that does not depend on the memory behind the pointers, which may be NULL.
tilecast_status read_problem(const tilecast_problem* given, Problem& problem);

}  // namespace tilecast::TILECAST_BACKEND
