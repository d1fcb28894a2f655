// Checks of the sizes, strides and matrices among a call's arguments.
#pragma once

#include <tilecast/core/matrix.hpp>
#include <tilecast/table.hpp>

#include <cinttypes>

#include "common/dtype.hpp"
#include "common/message.hpp"

namespace tilecast::TILECAST_BACKEND {

/// Kernels index with int, and may round a size up to a cluster's tile.
inline constexpr int64_t largest_size = (int64_t{1} << 31) - (int64_t{1} << 16);
inline constexpr int64_t largest_span = int64_t{1} << 58;

struct MatrixArgument {
    const char* name;
    const void* data;
    int64_t rows, columns, stride;
    int dtype, order;
    int row_major_order;      ///< the order in which kernels see it as row-major; also the default
    bool is_weights = false;  ///< which alone may have a type that no activations have
};

// These are inline because every call runs them, and most of each folds away.

inline tilecast_status check_range(const char* name, int64_t value, int64_t least, int64_t most,
                                   tilecast_status status = TILECAST_BAD_SIZE) {
    if (value >= least && value <= most) return TILECAST_SUCCESS;
    return fail(status, "%s is %" PRId64 "; it must be from %" PRId64 " to %" PRId64, name, value, least,
                most);
}

inline tilecast_status check_size(const char* name, int64_t size) {
    return check_range(name, size, 0, largest_size);
}

/// Checks the field `<name><suffix>`: a stride, in elements, that is stepped over between `count` things.
inline tilecast_status check_stride(const char* name, const char* suffix, int64_t stride, int64_t count) {
    int64_t elements = 0;
    if (stride < 0)
        return fail(TILECAST_BAD_STRIDE, "%s%s is %" PRId64 "; it must not be negative", name, suffix,
                    stride);
    if (__builtin_mul_overflow(stride, larger<int64_t>(count, 1), &elements) || elements > largest_span) {
        return fail(TILECAST_BAD_STRIDE, "%s%s is %" PRId64 "; %" PRId64 " of those overflow an address",
                    name, suffix, stride, count);
    }
    return TILECAST_SUCCESS;
}

inline tilecast_status check_alignment(const char* name, const void* data, int bytes) {
    if (reinterpret_cast<uintptr_t>(data) % bytes == 0) return TILECAST_SUCCESS;
    return fail(TILECAST_BAD_ALIGNMENT, "%s is at %p, but its type needs a multiple of %d", name, data,
                bytes);
}

/// For a field `<name>_dtype` that find_dtype does not know.
inline tilecast_status refuse_dtype(const char* name, int dtype) {
    return fail(TILECAST_BAD_ENUM, "%s_dtype is %d, which is no tilecast_dtype", name, dtype);
}

[[gnu::always_inline]] inline tilecast_status read_matrix(const MatrixArgument& given, Matrix& matrix) {
    const char* const name = given.name;
    const Dtype* const dtype = find_dtype(given.dtype);
    if (dtype == nullptr) return refuse_dtype(name, given.dtype);
    if (given.order != 0 && given.order != TILECAST_ROW_MAJOR && given.order != TILECAST_COLUMN_MAJOR) {
        return fail(TILECAST_BAD_ENUM, "%s_order is %d, which is no tilecast_order", name, given.order);
    }
    if ((reinterpret_cast<uintptr_t>(given.data) & (dtype->bytes - 1)) != 0) {
        return fail(TILECAST_BAD_ALIGNMENT, "%s is at %p, but %s needs a multiple of %d", name, given.data,
                    dtype->name, dtype->bytes);
    }

    const bool row_major = given.order == 0 || given.order == given.row_major_order;
    const int64_t length = row_major ? given.columns : given.rows,
                  lines = row_major ? given.rows : given.columns;
    if (dtype->per_byte > 1 && !(row_major && (given.is_weights || *dtype->results != '\0'))) {
        return fail(TILECAST_UNSUPPORTED_PROBLEM, "%s_dtype is %s, which only %s may have", name, dtype->name,
                    *dtype->results != '\0' ? "a matrix with K contiguous"
                                            : "weights with K contiguous (column-major)");
    }
    const int64_t stride = given.stride == 0 ? dtype->elements_for(length) * dtype->per_byte : given.stride;
    if (stride < length) {
        return fail(TILECAST_BAD_STRIDE,
                    "%s_stride is %" PRId64 ", shorter than the %" PRId64 " elements that it steps over",
                    name, stride, length);
    }
    if (!dtype->fills_elements(stride)) {
        return fail(TILECAST_BAD_STRIDE, "%s_stride is %" PRId64 "; for %s it must be a multiple of %d", name,
                    stride, dtype->name, dtype->per_byte);
    }
    TILECAST_TRY(check_stride(name, "_stride", stride, lines));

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

/// Sets the matrix's batch stride from the field `<name>_batch_stride`.
inline tilecast_status read_batch_stride(const char* name, int64_t stride, int batches, int dtype,
                                         Matrix& matrix) {
    matrix.batch_stride = 0;
    if (stride == 0) return TILECAST_SUCCESS;
    const Dtype& type = *find_dtype(dtype);
    TILECAST_TRY(check_stride(name, "_batch_stride", stride, batches));
    if (!type.fills_elements(stride)) {
        return fail(TILECAST_BAD_STRIDE, "%s_batch_stride is %" PRId64 "; for %s it must be a multiple of %d",
                    name, stride, type.name, type.per_byte);
    }
    matrix.batch_stride = batches > 1 ? type.bytes_for(stride) : 0;
    return TILECAST_SUCCESS;
}

}  // namespace tilecast::TILECAST_BACKEND
