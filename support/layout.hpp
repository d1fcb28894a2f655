// Where a matrix's elements lie in memory, and the three matrices of one product.
#pragma once

#include <tilecast/tilecast.hpp>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "support/dtype.hpp"

namespace tilecast::support {

/// The largest M, N or K that the API takes.
inline constexpr int64_t max_size = (int64_t{1} << 31) - (1 << 16);

inline constexpr size_t allocation_alignment = 256;

/// Rounded up, so that what follows is as aligned as an allocation of its own.
constexpr size_t aligned_size(size_t bytes) {
    return (bytes + allocation_alignment - 1) / allocation_alignment * allocation_alignment;
}

/// A matrix is a series of lines: its rows if it is row-major, else its columns.
struct Layout {
    DataType type;
    int64_t rows, columns;
    bool row_major;
    int64_t stride;  ///< elements from one line to the next

    /// With the shortest stride.
    static Layout packed(const DataType& type, int64_t rows, int64_t columns, bool row_major = true);

    int64_t lines() const { return row_major ? rows : columns; }
    int64_t line_length() const { return row_major ? columns : rows; }
    int64_t row_step() const { return row_major ? stride : 1; }
    int64_t column_step() const { return row_major ? 1 : stride; }
    int64_t index(int64_t row, int64_t column) const { return row * row_step() + column * column_step(); }
    size_t bytes_of(int64_t elements) const {
        return (static_cast<size_t>(elements) * type.format.bits() + 7) / 8;
    }
    /// Strides are multiples of this, since every line starts on a byte.
    int64_t stride_unit() const { return type.format.per_byte(); }

    /// From the first element to the last. Throws if that is beyond any address space.
    size_t bytes() const;
    /// The same, for any size at all.
    double approximate_bytes() const;
    /// From one copy to the next.
    size_t pitch() const { return aligned_size(bytes()); }

    /// The same memory, read as the transpose.
    Layout transposed() const { return {type, columns, rows, !row_major, stride}; }
};

struct Size {
    int64_t m, n, k;

    std::string text() const;
    double flops() const {
        return 2 * static_cast<double>(m) * static_cast<double>(n) * static_cast<double>(k);
    }
};

/// A is M x K, B is K x N and C is M x N, or half as wide under SwiGLU.
struct Gemm {
    Layout a, b, c;

    /// Packed matrices. `orders` is three letters, such as "rcr".
    Gemm(const Precision& precision, Size size, std::string_view orders);
    Gemm(const Layout& of_a, const Layout& of_b, const Layout& of_c) : a(of_a), b(of_b), c(of_c) {}

    Size size() const { return {c.rows, b.columns, a.columns}; }

    /// The library's description of it, with every choice left open and no workspace.
    Problem problem(const void* a_data = nullptr, const void* b_data = nullptr, void* c_data = nullptr) const;
};

}  // namespace tilecast::support
