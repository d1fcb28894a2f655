// Queues the kernels of a plan.
#pragma once

#include <tilecast/ops/gemm/helpers/arguments.hpp>

#include "ops/gemm/select/plan.hpp"

namespace tilecast::TILECAST_BACKEND {

/// If the problem `keeps_partials` and the plan has several parts, they are left in `*kept`, and C is not
/// written.
tilecast_status run_plan(const Plan& plan, const Problem& problem, void* stream, Partials* kept = nullptr);

OutputType output_type(int dtype);

/// Whether split-K's parts are int32.
inline bool has_integer_partials(const Problem& problem) {
    return problem.a_dtype == TILECAST_INT8 && problem.scale_span == 0;
}

}  // namespace tilecast::TILECAST_BACKEND
