#include "ops/gemm/gemm.hpp"

#include "common/message.hpp"
#include "common/sized_struct.hpp"
#include "ops/gemm/run.hpp"
#include "ops/gemm/select/select.hpp"
#include "tuning/log.hpp"

namespace tilecast::TILECAST_BACKEND {

tilecast_status gemm(const tilecast_library& library, const tilecast_problem* given, void* stream) {
    Problem problem;
    TILECAST_TRY(read_problem(given, problem));
    if (problem.is_empty()) return TILECAST_SUCCESS;
    TILECAST_TRY(check_memory(problem));
    GemmDesc desc;
    Plan plan;
    TILECAST_TRY(select_plan(library, problem, desc, plan));
    log_problem(key_of(desc), desc.m);
    return run_plan(plan, problem, stream);
}

tilecast_status get_workspace_bytes(const tilecast_library& library, const tilecast_problem* given,
                                    size_t* bytes) {
    if (bytes == nullptr) return fail(TILECAST_NULL_POINTER, "bytes is NULL");
    Problem problem;
    TILECAST_TRY(read_problem(given, problem));
    problem.workspace_bytes = SIZE_MAX;
    GemmDesc desc;
    Plan plan{};
    if (!problem.is_empty()) TILECAST_TRY(select_plan(library, problem, desc, plan));
    *bytes = plan.workspace_bytes;
    return TILECAST_SUCCESS;
}

tilecast_status get_plan(const tilecast_library& library, const tilecast_problem* given,
                         tilecast_plan* theirs) {
    Problem problem;
    TILECAST_TRY(read_problem(given, problem));
    GemmDesc desc;
    Plan plan{};
    if (!problem.is_empty()) TILECAST_TRY(select_plan(library, problem, desc, plan));
    return write_struct("plan", described(plan), theirs);
}

}  // namespace tilecast::TILECAST_BACKEND
