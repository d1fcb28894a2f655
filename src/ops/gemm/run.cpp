#include "ops/gemm/run.hpp"

#include "common/dtype.hpp"
#include "common/message.hpp"
#include "ops/gemm/tma.hpp"

namespace tilecast::TILECAST_BACKEND {
namespace {

/// Points `operand` at an aligned copy in the workspace.
tilecast_status repack(const TargetRow& target, Matrix& operand, Major major, int batches,
                       WorkspaceLayout& layout, void* stream) {
    const Matrix lines = operand.lines(major);
    const int copies = operand.batch_stride != 0 ? batches : 1;
    const RepackArguments arguments{
        lines, layout.add_packed(lines.rows * copies, lines.columns, lines.element_bytes)};
    Matrix copy = arguments.packed;
    copy.rows = lines.rows;
    if (copies > 1) copy.batch_stride = lines.rows * copy.row_stride;
    operand = copy.lines(major);
    const int64_t vectors = arguments.packed.rows * arguments.packed.row_stride / vector_bytes;
    const auto blocks =
        ceil_div(vectors, int64_t{RepackArguments::threads} * RepackArguments::vectors_per_thread);
    return gpu::launch(target.gemm->repack(), {blocks}, &arguments, stream);
}

tilecast_status zero_ungrouped_rows(const TargetRow& target, const Problem& problem, void* stream) {
    constexpr int enough_blocks = 1024;
    const int lines = problem.column_major_c ? problem.c.columns : problem.c.rows;
    const UngroupedArguments arguments{problem.c, problem.batch, smaller(lines, enough_blocks)};
    return gpu::launch(target.gemm->zero_ungrouped(), {arguments.blocks}, &arguments, stream);
}

/// It pays where the epilogue is long.
uint8_t lead_k_tiles(const Plan& plan, const Fusion& fusion) {
    const int stages = plan.instance->stages;
    if (plan.split_k() > 1 || stages < 3 || plan.tiling.split_k_tiles < 2 * stages) return 0;
    return fusion.level >= FusionLevel::broadcast ? stages - 1 : 0;
}

bool is_regular(const InstanceRow& instance, const GemmArguments& gemm) {
    constexpr int word_bytes = 4;
    const ScaleGrid& scales = gemm.b.scales;
    if (scales.zero_points != nullptr) return false;
    if (instance.scale_depth == 0) return true;
    if (!has_nibbles(instance.b_dtype)) return scales.data != nullptr && gemm.a.scales.data != nullptr;
    if (scales.element_bytes == 1 && !scales.has_pairs()) return false;
    return (reinterpret_cast<uintptr_t>(scales.data) | scales.span(gemm.batch.count) * scales.element_bytes) %
               word_bytes ==
           0;
}

bool is_plain(const InstanceRow& instance, const GemmArguments& gemm) {
    const Matrix& c = gemm.c;
    return !gemm.is_batched && gemm.batch.count == 1 && gemm.tiling.parts == 1 &&
           gemm.fusion.level <= FusionLevel::scalar && c.has_aligned_rows() &&
           int64_t{c.columns} * c.element_bytes % vector_bytes == 0 &&
           (!streams(instance) || (gemm.is_regular && gemm.a.columns % instance.block_tile.k == 0));
}

KernelRow reduce_kernel(const Plan& plan, const GemmArguments& gemm) {
    if (plan.instance->functor != nullptr) return plan.instance->functor->reduce();
    const bool general =
        gemm.fusion.level > FusionLevel::scalar || gemm.batch.count > 1 || gemm.batch.is_grouped();
    return general ? plan.target->gemm->fused_reduce() : plan.target->gemm->reduce();
}

tilecast_status reduce(const Plan& plan, const GemmArguments& gemm, const Problem& problem, void* stream) {
    const Partials& partials = gemm.partials;
    // Teams grow until each thread loads its parts at once, or there are threads enough for any GPU.
    // A block's teams cover at least one cache line. The team's size decides the order of the sum.
    constexpr int largest_team = ReduceArguments::threads * vector_accumulators / Partials::line_columns;
    constexpr int enough_threads = 1 << 16;
    const int64_t runs = int64_t{partials.rows} * partials.stride / vector_accumulators;
    int team = 1;
    while (team * ReduceArguments::parts_in_flight < partials.parts && team < largest_team &&
           (runs * team < enough_threads || problem.batch_invariant))
        team *= 2;

    const ReduceArguments arguments{partials,
                                    gemm.c,
                                    output_type(problem.c_dtype),
                                    has_integer_partials(problem),
                                    team,
                                    gemm.columns,
                                    gemm.fusion,
                                    gemm.batch};
    const auto blocks = ceil_div<int64_t>(runs * team, ReduceArguments::threads);
    return gpu::launch(reduce_kernel(plan, gemm), {blocks}, &arguments, stream);
}

}  // namespace

OutputType output_type(int dtype) {
    if (dtype == TILECAST_FP16) return OutputType::fp16;
    if (dtype == TILECAST_BF16) return OutputType::bf16;
    return dtype == TILECAST_FP32 ? OutputType::fp32 : OutputType::int32;
}

tilecast_status run_plan(const Plan& plan, const Problem& problem, void* stream, Partials* kept) {
    const TargetRow& target = *plan.target;
    const InstanceRow& instance = *plan.instance;
    WorkspaceLayout layout(problem.workspace);
    const bool transposed_c = stores_columns(instance) != plan.transposes;
    GemmArguments arguments{.tiling = plan.tiling,
                            .order = TileOrder::of(plan.tiling, plan.products),
                            .a_rows = plan.transposes ? problem.b.rows : problem.c.rows,
                            .b_rows = plan.transposes ? problem.a.rows : problem.b.rows,
                            .is_regular = false,
                            .is_plain = false,
                            .is_batched = problem.batch.is_grouped() || problem.a.batch_stride != 0 ||
                                          problem.b.batch_stride != 0 || problem.b.gate_rows != 0,
                            .has_c_map = false,
                            .batch = problem.batch,
                            .c = transposed_c ? problem.c.transposed() : problem.c,
                            .fusion = transposed_c ? problem.fusion.transposed() : problem.fusion,
                            .columns = transposed_c ? problem.c.rows : problem.n,
                            .partials = {},
                            .a = plan.transposes ? problem.b : problem.a,
                            .b = plan.transposes ? problem.a : problem.b};
    if (plan.tiling.chiplets > 1)
        arguments.shares = ChipletShares::of(plan.tiling.chiplets, arguments.order.works);
    arguments.tiling.lead_k_tiles = lead_k_tiles(plan, arguments.fusion);
    arguments.is_regular = streams(instance) && is_regular(instance, arguments);
    arguments.is_plain = is_plain(instance, arguments);
    const auto add_partials = [&](int parts) {
        arguments.partials = layout.add_partials(parts, plan.products, arguments.c.rows, arguments.columns);
    };
    if (problem.zeroes_ungrouped_rows) TILECAST_TRY(zero_ungrouped_rows(target, problem, stream));
    if (problem.a.columns == 0) {
        add_partials(0);
        return reduce(plan, arguments, problem, stream);
    }

    const int batches = problem.batch.count;
    arguments.gathered_rows = problem.gathered_rows;
    if (plan.repacks_a) TILECAST_TRY(repack(target, arguments.a, a_major(instance), batches, layout, stream));
    if (plan.repacks_b) {
        TILECAST_TRY(repack(target, arguments.b, b_major(instance), batches, layout, stream));
        arguments.batch.is_settled = false;
    }
    if (plan.tiling.parts > 1) add_partials(plan.tiling.parts);

    // Beside the routing kernel's blocks, several streaming ones would crowd onto the units that those leave
    // free.
    const Grid grid{int64_t{plan.tiling.clusters} * plan.cluster_blocks(), plan.cluster_blocks(),
                    !streams(instance) || problem.gathered_rows == nullptr};
    TILECAST_TRY(instance.loads == Loads::tma ? launch_with_tensor_maps(instance, grid, arguments, stream)
                                              : gpu::launch(instance, grid, &arguments, stream));
    if (plan.tiling.parts == 1) return TILECAST_SUCCESS;
    if (!problem.keeps_partials) return reduce(plan, arguments, problem, stream);
    *kept = arguments.partials;
    return TILECAST_SUCCESS;
}

}  // namespace tilecast::TILECAST_BACKEND
