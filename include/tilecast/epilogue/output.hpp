// Where sums end up: rounded into C, or as they are into split-K's workspace.
#pragma once

#include <tilecast/arch/arch.hpp>
#include <tilecast/core/arguments.hpp>

namespace tilecast {

TILECAST_DEVICE void add_to(Floats<sum_columns>& sums, Floats<sum_columns> more) {
    TILECAST_UNROLL
    for (int i = 0; i < sum_columns; ++i) sums[i] += more[i];
}

template <class C>
TILECAST_DEVICE Words<2> rounded(Floats<sum_columns> sums) {
    return Words<2>{arch::pack<C>(sums[0], sums[1]), arch::pack<C>(sums[2], sums[3])};
}

/// The sums of the store_columns neighbouring columns that one thread stores.
struct SumRun {
    Floats<sum_columns> low, high;

    TILECAST_DEVICE void add(const SumRun& more) {
        add_to(low, more.low);
        add_to(high, more.high);
    }
};

template <class C>
TILECAST_DEVICE Words<4> rounded(const SumRun& sums) {
    const Words<2> low = rounded<C>(sums.low), high = rounded<C>(sums.high);
    return Words<4>{low[0], low[1], high[0], high[1]};
}

/// Stores a vector of 16-bit elements from (row, column) on, or as many of them, if any, as that row has.
template <class Elements>
TILECAST_DEVICE void store_run(const Matrix& c, int row, int column, Elements elements) {
    constexpr int count = sizeof(Elements) / 2;
    char* const first = c.at(row, column);
    if (c.has_aligned_rows() && column + count <= c.columns) {
        arch::store_global(first, elements);
        return;
    }
    TILECAST_UNROLL
    for (int i = 0; i < count; ++i) {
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
        arch::store_global(first + sum_columns, sums.high);
    } else {
        store_run(arguments.c, row, column, rounded<C>(sums));
    }
}

}  // namespace tilecast
