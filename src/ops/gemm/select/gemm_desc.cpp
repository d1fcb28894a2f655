#include "ops/gemm/select/gemm_desc.hpp"

#include <climits>
#include <utility>

#include "common/dtype.hpp"
#include "common/message.hpp"
#include "tuning/catalog.hpp"

namespace tilecast::TILECAST_BACKEND {
namespace {

Operand operand_of(const Matrix& matrix, Major major) {
    const int64_t stride = major == Major::k ? matrix.row_stride : matrix.column_stride;
    const bool aligned =
        major == Major::k ? matrix.has_aligned_rows() : matrix.transposed().has_aligned_rows();
    const bool in_place = aligned && matrix.batch_stride < largest_map_stride;
    return {major, static_cast<uint32_t>(in_place ? smaller<int64_t>(stride, UINT32_MAX) : 0)};
}

tilecast_status find_instance(const Catalog& catalog, const char* name, const InstanceRow*& found) {
    const Catalog::Entry* const entry = catalog.find_instance(name);
    if (entry == nullptr) {
        return fail(TILECAST_UNKNOWN_INSTANCE, "library %s has no instance named \"%.200s\"",
                    catalog.library().name, name);
    }
    found = entry->instance;
    return TILECAST_SUCCESS;
}

tilecast_status find_functor(const Catalog& catalog, const Problem& problem, const char*& name) {
    const FunctorRow* const functor = catalog.find_functor(problem.functor);
    if (functor == nullptr) {
        return fail(TILECAST_UNSUPPORTED_PROBLEM,
                    "library %s has no functor named \"%.200s\"; a config entry's key `functor` adds one",
                    catalog.library().name, problem.functor);
    }
    name = functor->name;
    if (problem.functor_bytes == functor->bytes()) return TILECAST_SUCCESS;
    return fail(TILECAST_BAD_SIZE, "functor_arguments_bytes is %zu, and %s has %zu", problem.functor_bytes,
                name, functor->bytes());
}

uint8_t scale_kind(const GemmDesc& desc) {
    if (desc.scale_span == 0 || find_dtype(desc.b_dtype)->group != 0) return 0;
    if (desc.b_dtype != TILECAST_INT4) return 1;
    return desc.scale_span == 32 ? 2 : desc.scale_span == 64 ? 3 : 4;
}

}  // namespace

tilecast_status describe_gemm(const Catalog& catalog, const Problem& problem, GemmDesc& desc) {
    const Matrix& c = problem.c;
    desc = {.library = &catalog.library(),
            .instance = nullptr,
            .functor = nullptr,
            .workspace_bytes = problem.workspace_bytes,
            .tuning_version = 0,
            .device = 0,
            .m = problem.typical_rows,
            .n = problem.n,
            .k = problem.k,
            .masked_rows = problem.batch.is_masked ? c.rows : 0,
            .gathers_from = problem.gathered_rows != nullptr ? problem.a.rows : 0,
            .a_dtype = problem.a_dtype,
            .b_dtype = problem.b_dtype,
            .c_dtype = problem.c_dtype,
            .a = operand_of(problem.a, problem.a_major),
            .b = operand_of(problem.b, problem.b_major),
            .batches = problem.batch.count,
            .scale_span = static_cast<uint16_t>(problem.scale_span),
            .column_major_c = problem.batch_invariant ? problem.column_major_c : !c.row_major(),
            .aligned_c = c.has_aligned_rows() || c.transposed().has_aligned_rows(),
            .grouped = problem.batch.shares_rows(),
            .gated = is_gated(problem.fusion.activation),
            .batch_invariant = problem.batch_invariant,
            .batched_a = problem.a.batch_stride != 0,
            .batched_b = problem.b.batch_stride != 0,
            .has_zero_points = problem.b.scales.zero_points != nullptr,
            .keeps_partials = problem.keeps_partials,
            .schedule = static_cast<uint8_t>(problem.schedule),
            .split_k = problem.split_k,
            .b_target = problem.b_target};
    // An instance for a column-major A would add in another order, so such an A is repacked by rows.
    if (problem.batch_invariant && problem.instance == nullptr && problem.a_major == Major::mn)
        desc.a = {Major::k, 0};
    if (problem.instance != nullptr) TILECAST_TRY(find_instance(catalog, problem.instance, desc.instance));
    if (problem.functor != nullptr) TILECAST_TRY(find_functor(catalog, problem, desc.functor));
    return TILECAST_SUCCESS;
}

std::optional<GemmDesc> transposed(const GemmDesc& desc) {
    if (!desc.column_major_c || desc.instance != nullptr || desc.a_dtype != desc.b_dtype ||
        desc.has_preshuffled_b() || desc.scale_span != 0 || desc.has_counts() || desc.gated ||
        desc.batch_invariant)
        return std::nullopt;
    GemmDesc other = desc;
    std::swap(other.m, other.n);
    std::swap(other.a, other.b);
    std::swap(other.batched_a, other.batched_b);
    other.column_major_c = false;
    return other;
}

GemmDesc typical(const GemmDesc& desc) {
    constexpr int rows = 128;
    const auto aligned = [&](Operand operand, int lines) {
        const int64_t length = operand.major == Major::k ? desc.k : lines;
        return Operand{operand.major,
                       static_cast<uint32_t>(smaller<int64_t>(round_up<int64_t>(length, 128), INT_MAX))};
    };
    GemmDesc other = desc;
    other.m = rows;
    other.masked_rows = 0;
    other.workspace_bytes = UINT64_MAX;
    if (desc.instance == nullptr) {
        other.column_major_c = false;
        other.grouped = true;  // so that a row keeps its bits in a group
    }
    other.a = aligned(desc.a, rows);
    if (!desc.has_preshuffled_b()) other.b = aligned(desc.b, desc.n);
    other.batches = 1;
    other.batched_a = other.batched_b = false;
    other.aligned_c = true;
    other.schedule = TILECAST_SCHEDULE_AUTO;
    return other;
}

ProblemKey key_of(const GemmDesc& desc) {
    return {.functor = desc.functor,
            .n = desc.n,
            .k = desc.k,
            .batches = desc.batches,
            .a_dtype = static_cast<uint8_t>(desc.a_dtype),
            .b_dtype = static_cast<uint8_t>(desc.b_dtype),
            .c_dtype = static_cast<uint8_t>(desc.c_dtype),
            .scales = scale_kind(desc),
            .layout = {desc.a.major == Major::k ? 'r' : 'c', desc.b.major == Major::k ? 'c' : 'r',
                       desc.column_major_c ? 'c' : 'r', '\0'},
            .preshuffled = desc.has_preshuffled_b(),
            .grouped = desc.grouped,
            .gated = desc.gated};
}

}  // namespace tilecast::TILECAST_BACKEND
