#include "ops/gemm/check/problem.hpp"

#include <cinttypes>
#include <cstddef>
#include <cstring>

#include "common/argument_checks.hpp"
#include "common/message.hpp"
#include "common/sized_struct.hpp"

namespace tilecast::TILECAST_BACKEND {
namespace {

tilecast_status read_options(const tilecast_problem& p, Problem& problem) {
    TILECAST_TRY(check_size("split_k", p.split_k));
    if (p.schedule < TILECAST_SCHEDULE_AUTO || p.schedule > TILECAST_SCHEDULE_PERSISTENT) {
        return fail(TILECAST_BAD_ENUM, "schedule is %d, which is no tilecast_schedule", p.schedule);
    }
    if (p.batch_invariant != 0 && p.batch_invariant != 1)
        return fail(TILECAST_BAD_ENUM, "batch_invariant is %d; it must be 0 or 1", p.batch_invariant);
    TILECAST_TRY(check_reserved("problem", p.reserved));
    problem.instance = p.instance;
    problem.split_k = p.split_k;
    problem.schedule = p.schedule;
    problem.batch_invariant = p.batch_invariant != 0;
    problem.workspace = static_cast<char*>(p.workspace);
    problem.workspace_bytes = p.workspace_bytes;
    return TILECAST_SUCCESS;
}

tilecast_status read_matrices(const tilecast_problem& p, Problem& problem) {
    const auto activation = static_cast<Activation>(p.activation);
    const bool gated = is_gated(activation);
    if (gated && p.n % 2 != 0) {
        return fail(TILECAST_BAD_SIZE,
                    "n is %" PRId64 "; SwiGLU or GeGLU needs as many rows of up as of gate", p.n);
    }
    TILECAST_TRY(
        read_matrix({"a", p.a, p.m, p.k, p.a_stride, p.a_dtype, p.a_order, TILECAST_ROW_MAJOR}, problem.a));
    TILECAST_TRY(read_matrix(
        {"b", p.b, p.n, p.k, p.b_stride, p.b_dtype, p.b_order, TILECAST_COLUMN_MAJOR, /*is_weights=*/true},
        problem.b));
    TILECAST_TRY(read_matrix(
        {"c", p.c, p.m, gated ? p.n / 2 : p.n, p.c_stride, p.c_dtype, p.c_order, TILECAST_ROW_MAJOR},
        problem.c));
    if (!find_dtype(p.a_dtype)->fills_elements(p.k))
        return fail(TILECAST_BAD_SIZE, "k is %" PRId64 "; for a 4-bit A it must be even", p.k);
    problem.n = static_cast<int>(p.n);
    problem.k = static_cast<int>(p.k);
    problem.b.gate_rows = gate_is_first_half(activation) ? problem.n / 2 : 0;
    problem.a_major = p.a_order == TILECAST_COLUMN_MAJOR ? Major::mn : Major::k;
    problem.b_major = p.b_order == TILECAST_ROW_MAJOR && p.b_preshuffled == nullptr ? Major::mn : Major::k;
    problem.column_major_c = p.c_order == TILECAST_COLUMN_MAJOR;
    problem.a_dtype = p.a_dtype;
    problem.b_dtype = p.b_dtype;
    problem.c_dtype = p.c_dtype;
    if (p.b_preshuffled != nullptr) {
        TILECAST_TRY(read_descriptor(p, problem.b_target));
        Matrix& b = problem.b;
        b = PreshuffledFormat::padded(p.b, b.rows, b.columns, b.element_bytes);
    }
    return TILECAST_SUCCESS;
}

tilecast_status read_mask(const tilecast_problem& p, Problem& problem) {
    if (p.masked_groups != 0 && (p.masked_groups != 1 || p.group_rows == nullptr))
        return fail(TILECAST_BAD_ENUM, "masked_groups is %d; it must be 0, or 1 with group_rows",
                    p.masked_groups);
    if (p.typical_rows < 0 || (p.typical_rows > 0 && p.masked_groups == 0)) {
        return fail(TILECAST_BAD_SIZE, "typical_rows is %d; it must be 0, or positive with masked_groups",
                    p.typical_rows);
    }
    problem.typical_rows = p.typical_rows > 0 ? smaller(p.typical_rows, problem.c.rows) : problem.c.rows;
    return TILECAST_SUCCESS;
}

tilecast_status read_batch(const tilecast_problem& p, Problem& problem) {
    TILECAST_TRY(check_size("batch_count", p.batch_count));
    const int count = larger(1, static_cast<int>(p.batch_count));
    problem.batch = {.count = count, .is_masked = p.masked_groups != 0, .group_rows = p.group_rows};
    TILECAST_TRY(read_mask(p, problem));
    if (p.zero_ungrouped_rows != 0 && (p.zero_ungrouped_rows != 1 || p.group_rows == nullptr)) {
        return fail(TILECAST_BAD_ENUM,
                    "zero_ungrouped_rows is %" PRId64 "; it must be 0, or 1 with group_rows",
                    p.zero_ungrouped_rows);
    }
    problem.zeroes_ungrouped_rows = p.zero_ungrouped_rows != 0;
    if (p.group_rows != nullptr) {
        TILECAST_TRY(check_alignment("group_rows", p.group_rows, sizeof(int32_t)));
        if (p.batch_count == 0)
            return fail(TILECAST_BAD_SIZE,
                        "group_rows is given, so batch_count must say how many groups there are");
        // Each group may add a row of tiles, and sums of those are counted with int.
        constexpr int most_groups = 1 << 29;
        if (count > most_groups)
            return fail(TILECAST_BAD_SIZE, "batch_count is %d; there may be at most %d groups", count,
                        most_groups);
        if (p.masked_groups == 0 && (p.a_batch_stride | p.c_batch_stride | p.residual_batch_stride) != 0) {
            return fail(
                TILECAST_BAD_STRIDE,
                "groups share out the rows of a, c and the residual, so a_batch_stride, c_batch_stride "
                "and residual_batch_stride must be 0 unless masked_groups is 1");
        }
    }
    TILECAST_TRY(read_batch_stride("a", p.a_batch_stride, count, p.a_dtype, problem.a));
    TILECAST_TRY(read_batch_stride("b", p.b_batch_stride, count, p.b_dtype, problem.b));
    TILECAST_TRY(read_batch_stride("c", p.c_batch_stride, count, p.c_dtype, problem.c));
    if (p.b_preshuffled != nullptr && problem.b.batch_stride % vector_bytes != 0) {
        return fail(TILECAST_BAD_STRIDE,
                    "b_batch_stride is %" PRId64 " bytes; a preshuffled B needs a multiple of %d",
                    problem.b.batch_stride, vector_bytes);
    }
    return TILECAST_SUCCESS;
}

}  // namespace

tilecast_status read_problem(const tilecast_problem* given, Problem& problem) {
    tilecast_problem resized;
    const bool is_ours = given != nullptr && given->struct_size == sizeof(tilecast_problem);
    if (!is_ours) TILECAST_TRY(read_struct("problem", given, offsetof(tilecast_problem, a_order), resized));
    const tilecast_problem& p = is_ours ? *given : resized;
    TILECAST_TRY(check_size("m", p.m));
    TILECAST_TRY(check_size("n", p.n));
    TILECAST_TRY(check_size("k", p.k));
    // Where it knows the size, GCC clears with an x86 string instruction, as slow as all the rest here.
    const volatile size_t bytes = sizeof(problem);
    std::memset(static_cast<void*>(&problem), 0, bytes);
    TILECAST_TRY(read_options(p, problem));
    TILECAST_TRY(read_matrices(p, problem));
    TILECAST_TRY(read_batch(p, problem));
    TILECAST_TRY(read_scales(p, problem));
    return read_fusion(p, problem);
}

}  // namespace tilecast::TILECAST_BACKEND
