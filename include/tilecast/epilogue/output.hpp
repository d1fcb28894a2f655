// Where sums end up: rounded into C, or as they are into split-K's workspace.
#pragma once

#include <tilecast/arch/arch.hpp>
#include <tilecast/core/arguments.hpp>

namespace tilecast {

/// The sums of neighbouring columns that one thread stores.
struct SumRun {
    static_assert(store_columns == 8);

    Floats<4> low, high;

    TILECAST_DEVICE void add(const SumRun& other) {
        TILECAST_UNROLL
        for (int i = 0; i < 4; ++i) {
            low[i] += other.low[i];
            high[i] += other.high[i];
        }
    }

    template <class C>
    TILECAST_DEVICE Words<4> rounded() const {
        return Words<4>{arch::pack<C>(low[0], low[1]), arch::pack<C>(low[2], low[3]),
                        arch::pack<C>(high[0], high[1]), arch::pack<C>(high[2], high[3])};
    }
};

/// Stores eight 16-bit elements from (row, column) on, or as many as C has there.
TILECAST_DEVICE void store_run(const Matrix& c, int row, int column, Words<4> elements) {
    char* const first = c.at(row, column);
    if (c.has_aligned_rows() && column + store_columns <= c.columns) {
        arch::store_global(first, elements);
        return;
    }
    TILECAST_UNROLL
    for (int i = 0; i < store_columns; ++i) {
        if (column + i < c.columns) {
            arch::store_global(first + i * c.column_stride,
                               static_cast<uint16_t>(elements[i / 2] >> i % 2 * 16));
        }
    }
}

/// Stores a run of one part's sums. The column is a multiple of store_columns; either index may lie outside
/// C.
template <class C>
TILECAST_DEVICE void store_sums(const GemmArguments& arguments, int part, int row, int column,
                                const SumRun& sums) {
    if (!arguments.c.contains(row, column)) return;
    if (arguments.tiling.parts > 1) {
        float* const first = arguments.partials.at(part, row, column);
        arch::store_global(first, sums.low);
        arch::store_global(first + 4, sums.high);
    } else {
        store_run(arguments.c, row, column, sums.rounded<C>());
    }
}

}  // namespace tilecast
