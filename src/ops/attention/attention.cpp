#include "ops/attention/attention.hpp"

#include "common/rows.hpp"
#include "common/sized_struct.hpp"
#include "ops/attention/plan.hpp"
#include "ops/attention/specialised.hpp"
#include "runtime/gpu.hpp"

namespace tilecast::TILECAST_BACKEND {

tilecast_status attention(const tilecast_library& library, const tilecast_attention_problem* given,
                          void* stream) {
    AttentionCall call;
    AttentionPlan plan;
    TILECAST_TRY(read_attention(given, call));
    TILECAST_TRY(plan_attention(library, call, call.given.workspace_bytes, plan));
    if (plan.instance == nullptr) return TILECAST_SUCCESS;
    TILECAST_TRY(check_memory(call));

    AttentionArguments& arguments = call.arguments;
    arguments.tiling = plan.tiling;
    arguments.splits = Divisor::of(plan.splits);
    if (plan.splits > 1) {
        const auto start =
            round_up<uintptr_t>(reinterpret_cast<uintptr_t>(call.given.workspace), vector_bytes);
        arguments.partials = reinterpret_cast<float*>(start);
        arguments.totals = reinterpret_cast<SoftmaxTotal*>(
            arguments.partials + int64_t{arguments.rows} * plan.splits * arguments.value_size);
    }
    TILECAST_TRY(plan.instance->is_specialised()
                     ? launch_specialised(call, plan, stream)
                     : gpu::launch(*plan.instance, {plan.works}, &arguments, stream));
    if (plan.splits == 1) return TILECAST_SUCCESS;
    return gpu::launch(plan.table->merge(), {ceil_div(arguments.rows, AttentionArguments::merged_rows)},
                       &arguments, stream);
}

tilecast_status get_attention_workspace_bytes(const tilecast_library& library,
                                              const tilecast_attention_problem* given, size_t* bytes) {
    if (bytes == nullptr) return fail(TILECAST_NULL_POINTER, "bytes is NULL");
    AttentionCall call;
    AttentionPlan plan;
    TILECAST_TRY(read_attention(given, call));
    TILECAST_TRY(plan_attention(library, call, SIZE_MAX, plan));
    *bytes = plan.workspace_bytes;
    return TILECAST_SUCCESS;
}

tilecast_status get_attention_plan(const tilecast_library& library, const tilecast_attention_problem* given,
                                   tilecast_plan* plan) {
    AttentionCall call;
    AttentionPlan ours;
    TILECAST_TRY(read_attention(given, call));
    TILECAST_TRY(plan_attention(library, call, call.given.workspace_bytes, ours));
    const char* const name = ours.instance != nullptr ? ours.instance->name : nullptr;
    return write_struct("plan", {0, name, ours.splits, TILECAST_SCHEDULE_GRID, ours.workspace_bytes}, plan);
}

const char* attention_instance(const tilecast_library& library, size_t index) {
    for (const TargetRow& target : targets_of(library)) {
        const std::span<const AttentionRow> rows = attention_instances_of(target);
        if (index < rows.size()) return rows[index].name;
        index -= rows.size();
    }
    return nullptr;
}

}  // namespace tilecast::TILECAST_BACKEND
