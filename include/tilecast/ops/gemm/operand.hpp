// GEMM's A or B with its scales. Both the host and the device compile this file.
#pragma once

#include <tilecast/core/divisor.hpp>
#include <tilecast/core/input.hpp>

namespace tilecast {

/// Scales that change along K: a row for each of the operand's rows or blocks of rows, and a column for each
/// `depth` of K. Strides count elements.
struct ScaleGrid {
    const char* data;            ///< NULL: all are 1
    const uint8_t* zero_points;  ///< of an int4 B, laid out as the scales are; NULL: the usual one
    int64_t batch_stride;
    unsigned row_stride, column_stride;
    int rows, columns;
    int element_bytes;
    Divisor depth;

    /// A scale's index is the sum of these two. Past an edge they repeat the last, which then multiplies
    /// zeros or reaches an accumulator that is never stored.
    TILECAST_HOST_DEVICE unsigned row_index(int row) const { return smaller(row, rows - 1) * row_stride; }
    TILECAST_HOST_DEVICE unsigned k_index(int k) const {
        return smaller<unsigned>(depth.quotient(k), columns - 1) * column_stride;
    }

    /// Whether byte scales lie in aligned pairs of neighbours along K.
    TILECAST_HOST_DEVICE bool has_pairs() const {
        return column_stride == 1 &&
               (reinterpret_cast<uintptr_t>(data) | batch_stride | row_stride | columns) % 2 == 0;
    }

    /// Elements from the first to past the last.
    int64_t span(int batches) const {
        if (rows == 0 || columns == 0) return 0;
        return (batches - 1) * batch_stride + int64_t{rows - 1} * row_stride +
               int64_t{columns - 1} * column_stride + 1;
    }
};

/// The row map for SwiGLU. It takes B's gate rows and up rows in turn, so that the two accumulators of an
/// element of C are neighbours.
struct GateUpRows {
    static constexpr bool is_linear = true;

    int gate_rows;  ///< 0 makes this the identity

    TILECAST_HOST_DEVICE int operator()(int row) const {
        const int gated = gate_rows != 0 ? 1 : 0;
        return (row >> gated) + (row & gated) * gate_rows;
    }
};

struct GemmOperand : Input {
    ScaleGrid scales;
    int gate_rows;  ///< N / 2 in a B whose first half is a gate, and otherwise 0

    TILECAST_HOST_DEVICE GateUpRows row_map() const { return {gate_rows}; }

    /// ScaleGrid::row_index() for a row of a B that has block scales.
    TILECAST_HOST_DEVICE unsigned block_scale_index(int row) const {
        return scales.row_index(row_map()(row) / scale_block);
    }

    /// The operand of one product in a batch, cut off at `end_row`.
    TILECAST_HOST_DEVICE GemmOperand of_batch(int batch, int end_row) const {
        GemmOperand one = *this;
        one.data += batch * batch_stride;
        one.rows = end_row;
        if (scales.data != nullptr) one.scales.data += batch * scales.batch_stride * scales.element_bytes;
        if (scales.zero_points != nullptr) one.scales.zero_points += batch * scales.batch_stride;
        return one;
    }

    template <class Visit>
    void describe(Visit& visit, const char* name, int batches) const {
        Input::describe(visit, name, batches);
        const int64_t span = scales.span(batches), bytes = span * scales.element_bytes;
        visit("scales", scales.data, 1, bytes, bytes, false);
        visit("zero points", scales.zero_points, 1, span, span, false);
    }
};

}  // namespace tilecast
