// A caller's problem, checked and with its defaults filled in.
#pragma once

#include <tilecast/core/matrix.hpp>
#include <tilecast/table.hpp>

namespace tilecast::TILECAST_BACKEND {

struct Problem {
    Matrix a, b, c;
    int a_dtype, b_dtype, c_dtype;
    const char* instance;
    int split_k;
    int schedule;
    char* workspace;
    size_t workspace_bytes;
};

/// Checks all that does not depend on the memory behind the pointers, which may be NULL.
tilecast_status read_problem(const tilecast_problem* given, Problem& problem);

/// Checks that a problem's memory is there, and that nothing that is written overlaps anything else.
tilecast_status check_memory(const Problem& problem);

}  // namespace tilecast::TILECAST_BACKEND
