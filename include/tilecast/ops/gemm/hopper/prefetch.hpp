// Bringing to the L2 cache what a Fusion will read for a tile.
#pragma once

#include <tilecast/arch/arch.hpp>
#include <tilecast/core/work.hpp>
#include <tilecast/ops/gemm/arguments.hpp>

namespace tilecast {

/// For each of `Threads` threads.
template <Shape Tile, int Threads>
TILECAST_DEVICE void prefetch_fusion(const GemmArguments& arguments, const Work& work, int thread,
                                     bool with_residual) {
    constexpr int sector_bytes = 32;
    const Fusion& fusion = arguments.fusion;
    const auto prefetch = [&](const Matrix& matrix, int column, int columns) {
        if (matrix.data == nullptr) return;
        const int rows = matrix.row_stride == 0 ? 1 : smaller(Tile.m, work.end_row - work.row);
        const int bytes =
            matrix.row_major() ? smaller(columns, matrix.columns - column) * matrix.element_bytes : 1;
        TILECAST_NO_UNROLL
        for (int row = thread; row < rows; row += Threads) {
            if (matrix.has_aligned_rows() && (bytes | column * matrix.element_bytes) % vector_bytes == 0) {
                arch::prefetch_vectors(matrix.at(work.batch, work.row + row, column), bytes);
                continue;
            }
            TILECAST_NO_UNROLL
            for (int byte = 0; byte < bytes; byte += sector_bytes)
                arch::prefetch_sector(matrix.at(work.batch, work.row + row, column) + byte);
        }
    };
    if (work.column >= arguments.columns) return;
    prefetch(fusion.row_scales, 0, 1);
    const int halved = gate_is_first_half(fusion.activation) ? 1 : 0;
    TILECAST_NO_UNROLL
    for (int half = 0; half <= halved; ++half) {
        const int first = (work.column >> halved) + half * arguments.c.columns;
        prefetch(fusion.column_scales, first, Tile.n >> halved);
        prefetch(fusion.bias, first, Tile.n >> halved);
    }
    if (!with_residual) return;
    const int gated = is_gated(fusion.activation) ? 1 : 0;
    prefetch(fusion.beta != 0 ? arguments.c : fusion.residual, work.column >> gated, Tile.n >> gated);
}

}  // namespace tilecast
