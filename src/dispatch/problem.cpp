#include "dispatch/problem.hpp"

#include <cinttypes>
#include <cstddef>
#include <iterator>

#include "dispatch/dtype.hpp"
#include "dispatch/message.hpp"
#include "dispatch/sized_struct.hpp"

namespace tilecast::TILECAST_BACKEND {
namespace {

/// Kernels index with int, and may round a size up to a cluster's tile.
constexpr int64_t largest_size = (int64_t{1} << 31) - (int64_t{1} << 16);
constexpr int64_t largest_span = int64_t{1} << 60;

tilecast_status check_size(const char* name, int64_t size) {
    if (size >= 0 && size <= largest_size) return TILECAST_SUCCESS;
    return fail(TILECAST_BAD_SIZE, "%s is %" PRId64 "; it must be from 0 to %" PRId64, name, size,
                largest_size);
}

struct GivenMatrix {
    const char* name;
    const void* data;
    int64_t rows, columns, stride;
    int dtype, order;
    int row_major_order;  ///< the order in which kernels see it as row-major; also the default
};

tilecast_status read_matrix(const GivenMatrix& given, Matrix& matrix) {
    const char* const name = given.name;
    const Dtype* const dtype = find_dtype(given.dtype);
    if (dtype == nullptr)
        return fail(TILECAST_BAD_ENUM, "%s_dtype is %d, which is no tilecast_dtype", name, given.dtype);
    if (given.order != 0 && given.order != TILECAST_ROW_MAJOR && given.order != TILECAST_COLUMN_MAJOR) {
        return fail(TILECAST_BAD_ENUM, "%s_order is %d, which is no tilecast_order", name, given.order);
    }
    if (reinterpret_cast<uintptr_t>(given.data) % dtype->bytes != 0) {
        return fail(TILECAST_BAD_ALIGNMENT, "%s is at %p, but %s needs a multiple of %d", name, given.data,
                    dtype->name, dtype->bytes);
    }

    const bool row_major = given.order == 0 || given.order == given.row_major_order;
    const int64_t length = row_major ? given.columns : given.rows,
                  lines = row_major ? given.rows : given.columns;
    if (dtype->per_byte > 1 && !(row_major && given.row_major_order == TILECAST_COLUMN_MAJOR)) {
        return fail(TILECAST_UNSUPPORTED_PROBLEM,
                    "%s_dtype is %s, which only a B with K contiguous (column-major) may have", name,
                    dtype->name);
    }
    const int64_t stride = given.stride == 0 ? round_up<int64_t>(length, dtype->per_byte) : given.stride;
    if (stride < length) {
        return fail(TILECAST_BAD_STRIDE,
                    "%s_stride is %" PRId64 ", shorter than the %" PRId64 " elements that it steps over",
                    name, stride, length);
    }
    if (stride % dtype->per_byte != 0) {
        return fail(TILECAST_BAD_STRIDE, "%s_stride is %" PRId64 "; for %s it must be a multiple of %d", name,
                    stride, dtype->name, dtype->per_byte);
    }
    int64_t elements = 0;
    if (__builtin_mul_overflow(stride, larger<int64_t>(lines, 1), &elements) || elements > largest_span) {
        return fail(TILECAST_BAD_STRIDE, "%s_stride is %" PRId64 "; %" PRId64 " of those overflow an address",
                    name, stride, lines);
    }

    // A single row's stride is never used, so it should not count as unaligned.
    const int64_t line_bytes =
        lines > 1 ? dtype->bytes_for(stride) : round_up<int64_t>(dtype->bytes_for(length), vector_bytes);
    matrix = {.data = static_cast<char*>(const_cast<void*>(given.data)),
              .row_stride = row_major ? line_bytes : dtype->bytes,
              .column_stride = row_major ? dtype->bytes : line_bytes,
              .rows = static_cast<int>(given.rows),
              .columns = static_cast<int>(dtype->elements_for(given.columns)),
              .element_bytes = dtype->bytes};
    return TILECAST_SUCCESS;
}

/// `lines` runs of `length` bytes, `stride` apart.
struct Region {
    const char* name;
    uintptr_t begin;
    uint64_t lines, length, stride;

    bool empty() const { return lines == 0 || length == 0; }
    uintptr_t end() const {
        return begin + smaller<uint64_t>((lines - 1) * stride + length, UINTPTR_MAX - begin);
    }
};

Region region_of(const char* name, const Matrix& matrix) {
    Region region{};
    auto keep = [&](const char*, const char* data, uint64_t lines, uint64_t length, uint64_t stride, bool) {
        region = {name, reinterpret_cast<uintptr_t>(data), lines, length, stride};
    };
    matrix.describe(keep, name, false);
    return region;
}

/// Views of one parent matrix may lie side by side. That is recognised where they share a stride, or where
/// one is a single line; any other pair whose spans meet counts as overlapping.
bool overlap(const Region& x, const Region& y) {
    if (x.empty() || y.empty() || x.end() <= y.begin || y.end() <= x.begin) return false;
    if (y.begin < x.begin) return overlap(y, x);
    if (x.lines == 1 || (y.lines > 1 && x.stride != y.stride)) return true;
    const uint64_t offset = (y.begin - x.begin) % x.stride;
    return offset < x.length || offset + y.length > x.stride;
}

}  // namespace

tilecast_status read_problem(const tilecast_problem* given, Problem& problem) {
    tilecast_problem p;
    TILECAST_TRY(read_struct("problem", given, offsetof(tilecast_problem, a_order), p));
    TILECAST_TRY(check_size("m", p.m));
    TILECAST_TRY(check_size("n", p.n));
    TILECAST_TRY(check_size("k", p.k));
    TILECAST_TRY(check_size("split_k", p.split_k));
    if (p.schedule < TILECAST_SCHEDULE_AUTO || p.schedule > TILECAST_SCHEDULE_PERSISTENT) {
        return fail(TILECAST_BAD_ENUM, "schedule is %d, which is no tilecast_schedule", p.schedule);
    }
    TILECAST_TRY(
        read_matrix({"a", p.a, p.m, p.k, p.a_stride, p.a_dtype, p.a_order, TILECAST_ROW_MAJOR}, problem.a));
    TILECAST_TRY(read_matrix({"b", p.b, p.n, p.k, p.b_stride, p.b_dtype, p.b_order, TILECAST_COLUMN_MAJOR},
                             problem.b));
    TILECAST_TRY(
        read_matrix({"c", p.c, p.m, p.n, p.c_stride, p.c_dtype, p.c_order, TILECAST_ROW_MAJOR}, problem.c));
    problem.a_major = p.a_order == TILECAST_COLUMN_MAJOR ? Major::mn : Major::k;
    problem.b_major = p.b_order == TILECAST_ROW_MAJOR && p.b_preshuffled == nullptr ? Major::mn : Major::k;
    problem.a_dtype = p.a_dtype;
    problem.b_dtype = p.b_dtype;
    problem.c_dtype = p.c_dtype;
    problem.instance = p.instance;
    problem.split_k = p.split_k;
    problem.schedule = p.schedule;
    problem.workspace = static_cast<char*>(p.workspace);
    problem.workspace_bytes = p.workspace_bytes;
    problem.b_target = {};
    if (p.b_preshuffled != nullptr) {
        TILECAST_TRY(read_descriptor(p, problem.b_target));
        problem.b =
            PreshuffledFormat::padded(p.b, problem.b.rows, problem.b.columns, problem.b.element_bytes);
    }
    return TILECAST_SUCCESS;
}

tilecast_status read_weights(const tilecast_weights* given, Weights& weights) {
    tilecast_weights w;
    TILECAST_TRY(read_struct("weights", given, offsetof(tilecast_weights, b_order), w));
    TILECAST_TRY(check_size("n", w.n));
    TILECAST_TRY(check_size("k", w.k));
    weights.k = static_cast<int>(w.k);
    weights.dtype = w.b_dtype;
    weights.target = w.target;
    return read_matrix({"b", w.b, w.n, w.k, w.b_stride, w.b_dtype, w.b_order, TILECAST_COLUMN_MAJOR},
                       weights.b);
}

tilecast_status check_memory(const Matrix& b, const Matrix& out) {
    const Region read = region_of("b", b), written = region_of("out", out);
    for (const Region& region : {read, written}) {
        if (region.begin == 0 && !region.empty())
            return fail(TILECAST_NULL_POINTER, "%s is NULL", region.name);
    }
    return overlap(read, written) ? fail(TILECAST_OVERLAP, "out overlaps b") : TILECAST_SUCCESS;
}

tilecast_status check_memory(const Problem& problem) {
    constexpr int written = 2;  // the first two
    const Region regions[] = {region_of("c", problem.c),
                              {"workspace", reinterpret_cast<uintptr_t>(problem.workspace), 1,
                               problem.workspace_bytes, problem.workspace_bytes},
                              region_of("a", problem.a),
                              region_of("b", problem.b)};
    for (const Region& region : regions) {
        if (region.begin == 0 && !region.empty())
            return fail(TILECAST_NULL_POINTER, "%s is NULL", region.name);
    }
    for (int i = 0; i < written; ++i) {
        for (size_t j = i + 1; j < std::size(regions); ++j) {
            if (overlap(regions[i], regions[j]))
                return fail(TILECAST_OVERLAP, "%s overlaps %s", regions[i].name, regions[j].name);
        }
    }
    return TILECAST_SUCCESS;
}

}  // namespace tilecast::TILECAST_BACKEND
