// Checking that a product's memory is there, and that C and the workspace overlap nothing else.
#include <initializer_list>

#include "common/message.hpp"
#include "common/overlap.hpp"
#include "ops/gemm/check/problem.hpp"

namespace tilecast::TILECAST_BACKEND {
namespace {

/// Of an argument that may be left out.
Region optional_span(const char* name, const void* data, uint64_t bytes) {
    return span_of(name, data, data != nullptr ? bytes : 0);
}

/// Whether a batch's matrices lie side by side, so that each stride holds a line of every one.
bool interleaves(const Region& one, uint64_t batch_stride, int batches) {
    return batch_stride >= one.length && (batches - 1) * batch_stride + one.length <= one.stride;
}

Region region_of_batch(const char* name, const Matrix& matrix, int batches) {
    Region region = region_of(name, matrix);
    const auto step = static_cast<uint64_t>(matrix.batch_stride);
    if (step == 0 || region.empty()) return region;
    if (interleaves(region, step, batches)) {
        region.length += (batches - 1) * step;
    } else if (step % region.stride == 0) {
        region.lines += (batches - 1) * (step / region.stride);
    } else {
        region = span_of(name, matrix.data, matrix.span_bytes(batches));
    }
    return region;
}

tilecast_status check_batch_of_c(const Problem& problem) {
    const Matrix& c = problem.c;
    if (problem.batch.count == 1 || problem.batch.shares_rows() || c.batch_stride >= c.span_bytes(1) ||
        interleaves(region_of("c", c), c.batch_stride, problem.batch.count))
        return TILECAST_SUCCESS;
    return fail(TILECAST_OVERLAP, "c_batch_stride makes the batch's matrices of c overlap each other");
}

/// Each element is then read by the warp that writes it.
bool is_in_place(const Matrix& residual, const Matrix& c) {
    return residual.data == c.data && residual.row_stride == c.row_stride &&
           residual.column_stride == c.column_stride && residual.batch_stride == c.batch_stride;
}

tilecast_status check_unwritten(const Region (&written)[2], std::initializer_list<Region> reads) {
    for (const Region& read : reads) {
        for (const Region& region : written) TILECAST_TRY(check_apart(region, read));
    }
    return TILECAST_SUCCESS;
}

Region vector_of(const char* name, const Matrix& matrix, int batches) {
    return optional_span(name, matrix.data, matrix.span_bytes(batches));
}

Region grid_of(const char* name, const ScaleGrid& scales, int batches) {
    return optional_span(name, scales.data, scales.span(batches) * scales.element_bytes);
}

}  // namespace

tilecast_status check_weights(const Problem& problem, const Region (&written)[2]) {
    const Fusion& fusion = problem.fusion;
    const ScaleGrid& scales = problem.b.scales;
    const int batches = problem.batch.count;
    const Region b = region_of_batch("b", problem.b, batches);
    TILECAST_TRY(check_present(b));
    if (problem.missing != nullptr) return fail(TILECAST_NULL_POINTER, "%s.data is NULL", problem.missing);
    return check_unwritten(
        written, {b, vector_of("b_scales", fusion.tensor_scales[1], batches),
                  vector_of("b_scales", fusion.column_scales, batches), grid_of("b_scales", scales, batches),
                  optional_span("b_zero_points", scales.zero_points, scales.span(batches)),
                  vector_of("bias", fusion.bias, batches)});
}

tilecast_status check_memory(const Problem& problem) {
    const Fusion& fusion = problem.fusion;
    const int batches = problem.batch.count;
    const Region written[] = {region_of_batch("c", problem.c, batches),
                              span_of("workspace", problem.workspace, problem.workspace_bytes)};
    const Region a = region_of_batch("a", problem.a, batches);
    for (const Region& region : {written[0], written[1], a}) TILECAST_TRY(check_present(region));
    TILECAST_TRY(check_apart(written[0], written[1]));
    TILECAST_TRY(check_batch_of_c(problem));
    TILECAST_TRY(check_unwritten(
        written,
        {a, vector_of("a_scales", fusion.tensor_scales[0], batches),
         vector_of("a_scales", fusion.row_scales, batches), grid_of("a_scales", problem.a.scales, batches),
         optional_span("group_rows", problem.batch.group_rows, batches * sizeof(int32_t))}));
    TILECAST_TRY(check_weights(problem, written));
    if (fusion.residual.data == nullptr || is_in_place(fusion.residual, problem.c)) return TILECAST_SUCCESS;
    return check_unwritten(written, {region_of_batch("residual", fusion.residual, batches)});
}

}  // namespace tilecast::TILECAST_BACKEND
