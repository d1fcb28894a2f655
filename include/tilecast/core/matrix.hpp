// A strided view of global memory.
#pragma once

#include <tilecast/core/shape.hpp>

#include <stdint.h>

namespace tilecast {

/// Which side of an operand is contiguous in memory: K, or else A's M or B's N.
enum class Major { k, mn };

/// Kernels see A as M x K, B as N x K and C as M x N, whatever their order in memory. The elements of a
/// 4-bit matrix are its bytes, so it has K / 2 columns, rounded up.
struct Matrix {
    char* data;
    int64_t row_stride, column_stride;  ///< in bytes; one of them is element_bytes
    int rows, columns;
    int element_bytes;
    int64_t batch_stride = 0;  ///< in bytes; 0 unless the products of a batch each have their own

    TILECAST_HOST_DEVICE char* at(int64_t row, int64_t column) const {
        return data + row * row_stride + column * column_stride;
    }
    /// The same, where columns lie less than 4 GiB apart. An LLVM before 21 may put a product of 64-bit
    /// factors in vector registers, from which no buffer descriptor can be made.
    TILECAST_HOST_DEVICE const char* in_near_column(int row, unsigned column) const {
        return at(row, 0) + uint64_t{static_cast<unsigned>(column_stride)} * column;
    }
    TILECAST_HOST_DEVICE char* at(int batch, int64_t row, int64_t column) const {
        return at(row, column) + batch * batch_stride;
    }
    TILECAST_HOST_DEVICE bool contains(int row, int column) const { return row < rows && column < columns; }
    TILECAST_HOST_DEVICE bool row_major() const { return column_stride == element_bytes; }

    TILECAST_HOST_DEVICE Matrix transposed() const {
        return {data, column_stride, row_stride, columns, rows, element_bytes, batch_stride};
    }

    /// An operand or its transpose, whichever has contiguous rows.
    TILECAST_HOST_DEVICE Matrix lines(Major major) const { return major == Major::k ? *this : transposed(); }

    /// Whether each row is contiguous and starts on a vector's boundary.
    TILECAST_HOST_DEVICE bool has_aligned_rows() const {
        return row_major() &&
               (reinterpret_cast<uintptr_t>(data) | row_stride | batch_stride) % vector_bytes == 0;
    }

    /// From its first byte to past its last.
    int64_t span_bytes(int batches) const {
        if (rows == 0 || columns == 0) return 0;
        return (batches - 1) * batch_stride + (rows - 1) * row_stride + (columns - 1) * column_stride +
               element_bytes;
    }

    /// Tells the emulator's checker which bytes belong to the matrix.
    template <class Visit>
    void describe(Visit& visit, const char* name, bool writable, int batches = 1) const {
        const Matrix lines = row_major() ? *this : transposed();
        for (int batch = 0; batch < (batch_stride != 0 ? batches : 1); ++batch) {
            visit(name, at(batch, 0, 0), lines.rows, int64_t{lines.columns} * element_bytes, lines.row_stride,
                  writable);
        }
    }
};

/// As Matrix::describe(), for an array that may be NULL.
template <class Visit>
void describe_indices(Visit& visit, const char* name, const int32_t* indices, int64_t count,
                      bool writable = false) {
    const int64_t bytes = count * int64_t{sizeof(int32_t)};
    visit(name, indices, 1, bytes, bytes, writable);
}

}  // namespace tilecast
