// Which thread holds which part of a tile that arrives with its rows, not K, contiguous.
#pragma once

#include <tilecast/tile/shared_tile.hpp>

namespace tilecast {

/// A tile in registers, as 16-byte vectors that each hold eight rows of one column. A thread holds blocks of
/// `Depth` neighbouring columns, which it stores as eight pieces, one for each row. The threads cover a patch
/// of the tile, which repeats `down` and `across`.
///
/// Four neighbouring threads hold 64 contiguous bytes of a column, so their loads coalesce. Their rows are
/// eight apart, which the swizzle puts in the same banks. So odd threads store each pair of rows in reverse
/// order, and the next threads go along K: with a K of 16, 32, 64 and so on, at most two share a bank.
template <class Tile, int Threads, int Depth>
struct TransposedRegisterTile {
    using Element = typename Tile::Element;
    static_assert(sizeof(Element) == 2);
    static constexpr int depth = Depth;
    static constexpr int vector_elements = vector_bytes / sizeof(Element);
    static constexpr int neighbours = power_of_two_in(Tile::rows / vector_elements, 4);
    static constexpr int patch_blocks =
        power_of_two_in(Tile::columns / Depth, (Threads & -Threads) / neighbours);
    static constexpr int patch_columns = patch_blocks * Depth;
    static constexpr int patch_rows = Threads / patch_blocks * vector_elements;
    static constexpr int down = ceil_div(Tile::rows, patch_rows);
    static constexpr int across = Tile::columns / patch_columns;
    static constexpr int count = down * across * Depth;

    Words<4> vectors[down][across][Depth];

    /// The first row of a block.
    static TILECAST_DEVICE int row(int i) {
        const unsigned thread = arch::thread_id();
        return (thread / (neighbours * patch_blocks) * neighbours + thread % neighbours) * vector_elements +
               i * patch_rows;
    }
    /// The first column of a block.
    static TILECAST_DEVICE int column(int j) {
        unsigned first = static_cast<unsigned>(arch::thread_id()) / neighbours % patch_blocks * Depth;
        if constexpr (patch_columns >= 8 * vector_elements) {
            // In rows this long, the swizzle tells a pair of rows apart by exchanging neighbouring vectors.
            // Threads that store together therefore take vectors that are four apart.
            const unsigned differ = (first / vector_elements ^ first / (4 * vector_elements)) % 2;
            first ^= differ * (vector_elements + 4 * vector_elements);
        }
        return first + j * patch_columns;
    }
    /// The last patch may hang over the tile's lower edge.
    static TILECAST_DEVICE bool holds(int i) {
        return (i + 1) * patch_rows <= Tile::rows || row(i) < Tile::rows;
    }

    TILECAST_DEVICE void store(Tile tile) const {
        TILECAST_UNROLL
        for (int i = 0; i < down; ++i) {
            TILECAST_UNROLL
            for (int j = 0; j < across; ++j) {
                if (holds(i)) store_block(tile, i, j);
            }
        }
    }

private:
    TILECAST_DEVICE void store_block(Tile tile, int i, int j) const {
        const int odd = arch::thread_id() & 1;
        TILECAST_UNROLL
        for (int at = 0; at < vector_elements; ++at) {
            Words<Depth / 2> piece;
            TILECAST_UNROLL
            for (int w = 0; w < Depth / 2; ++w) {
                piece[w] = arch::pair_halves(vectors[i][j][2 * w][at / 2], vectors[i][j][2 * w + 1][at / 2],
                                             at % 2 != odd);
            }
            arch::store_shared(tile.at(row(0) + (at ^ odd), column(j) * sizeof(Element), i * patch_rows),
                               piece);
        }
    }
};

/// The deepest blocks, and so the widest stores, that take no more registers than the shallowest.
template <class Tile, int Threads>
constexpr int choose_block_depth() {
    constexpr int fewest = TransposedRegisterTile<Tile, Threads, 2>::count;
    if (TransposedRegisterTile<Tile, Threads, 8>::count <= fewest) return 8;
    return TransposedRegisterTile<Tile, Threads, 4>::count <= fewest ? 4 : 2;
}

}  // namespace tilecast
