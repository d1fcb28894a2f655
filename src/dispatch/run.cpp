#include "dispatch/run.hpp"

#include <utility>

#include "dispatch/message.hpp"
#include "dispatch/rows.hpp"

namespace tilecast::TILECAST_BACKEND {
namespace {

/// Points `operand` at an aligned copy of itself in the workspace.
tilecast_status repack(const TargetRow& target, Matrix& operand, Major major, WorkspaceLayout& layout,
                       void* stream) {
    const Matrix lines = operand.lines(major);
    const RepackArguments arguments{lines, layout.add_packed(lines.rows, lines.columns, lines.element_bytes)};
    operand = arguments.packed.lines(major);
    const int64_t vectors = lines.rows * arguments.packed.row_stride / vector_bytes;
    const auto blocks =
        ceil_div(vectors, int64_t{RepackArguments::threads} * RepackArguments::vectors_per_thread);
    return gpu::launch({target, target.repack, blocks, RepackArguments::threads, 0, 1, &arguments}, stream);
}

OutputType output_type(int dtype) {
    if (dtype == TILECAST_FP16) return OutputType::fp16;
    if (dtype == TILECAST_BF16) return OutputType::bf16;
    return dtype == TILECAST_FP32 ? OutputType::fp32 : OutputType::int32;
}

/// `c` is the problem's, or its transpose.
tilecast_status reduce(const TargetRow& target, const Partials& partials, const Matrix& c,
                       const Problem& problem, void* stream) {
    // Teams grow until each thread loads its parts at once, or there are threads enough for any GPU.
    // A block's teams cover at least one cache line.
    constexpr int largest_team = ReduceArguments::threads * sum_columns / Partials::line_columns;
    constexpr int enough_threads = 1 << 16;
    const int64_t runs = int64_t{partials.rows} * partials.stride / sum_columns;
    int team = 1;
    while (team * ReduceArguments::parts_in_flight < partials.parts && team < largest_team &&
           runs * team < enough_threads)
        team *= 2;

    const ReduceArguments arguments{partials, c, output_type(problem.c_dtype),
                                    problem.a_dtype == TILECAST_INT8, team};
    const auto blocks = ceil_div<int64_t>(runs * team, ReduceArguments::threads);
    return gpu::launch({target, target.reduce, blocks, ReduceArguments::threads,
                        ReduceArguments::shared_bytes, 1, &arguments},
                       stream);
}

}  // namespace

tilecast_status run_plan(const Plan& plan, const Problem& problem, void* stream) {
    const TargetRow& target = *plan.target;
    const InstanceRow& instance = *plan.instance;
    WorkspaceLayout layout(problem.workspace);
    const Matrix c = stores_columns(instance) != plan.transposes ? problem.c.transposed() : problem.c;
    if (problem.a.columns == 0)
        return reduce(target, layout.add_partials(0, c.rows, c.columns), c, problem, stream);

    GemmArguments arguments{problem.a, problem.b, c, {}, plan.tiling, TileOrder::of(plan.tiling)};
    if (plan.transposes) std::swap(arguments.a, arguments.b);
    if (plan.repacks_a) TILECAST_TRY(repack(target, arguments.a, a_major(instance), layout, stream));
    if (plan.repacks_b) TILECAST_TRY(repack(target, arguments.b, b_major(instance), layout, stream));
    if (plan.tiling.parts > 1) arguments.partials = layout.add_partials(plan.tiling.parts, c.rows, c.columns);

    const int64_t blocks = int64_t{plan.tiling.clusters} * plan.cluster_blocks();
    TILECAST_TRY(gpu::launch_gemm({target, instance.kernel, blocks, instance.threads, instance.shared_bytes,
                                   plan.cluster_blocks(), &arguments},
                                  instance, stream));
    return plan.tiling.parts > 1 ? reduce(target, arguments.partials, c, problem, stream) : TILECAST_SUCCESS;
}

}  // namespace tilecast::TILECAST_BACKEND
