// Loaders, which bring an operand from global memory into registers, one K tile after another.
//
// A main loop takes the last K tile of its range first, with load_edge() and store_edge(). Only that one can
// reach past the matrix's edge, so the loop itself needs no masks. For the other K tiles, it stores the
// registers to shared memory a piece at a time, and refill() loads those that the piece has freed. If the K
// tile is not `wanted`, refill() loads nothing.
#pragma once

#include <tilecast/tile/distribution.hpp>
#include <tilecast/tile/row_map.hpp>

namespace tilecast {

/// `count` elements that lie `stride` bytes apart, followed by zeros.
template <class T>
TILECAST_DEVICE Words<4> gather(const char* first, int64_t stride, int count) {
    constexpr int size = sizeof(T);
    arch::settle(count);  // or LLVM 23 splits each comparison into those that the count was chosen by
    Words<4> words{};
    TILECAST_UNROLL
    for (int i = 0; i < vector_bytes / size; ++i, first += stride) {
        if (i < count)
            words[i * size / 4] |= unsigned{arch::load_global<BitsOf<T>>(first)} << i * size % 4 * 8;
    }
    return words;
}

template <class Loader>
TILECAST_DEVICE void load_whole(const Loader& loader, typename Loader::Registers& registers, int k_tile,
                                bool wanted) {
    TILECAST_UNROLL
    for (int piece = 0; piece < Loader::Registers::pieces; ++piece) {
        loader.refill(registers, piece, k_tile, wanted);
        arch::keep_order();  // a loop's waits must suit the order of the loads before it, too
    }
}

/// For a matrix with K contiguous and aligned rows.
template <class Tile, int Threads, class Source>
class VectorLoader {
public:
    using Registers = RegisterTile<Tile, Threads>;

    TILECAST_DEVICE VectorLoader(const Source& source, int first_row) : rows_(source, first_row) {
        int top = Registers::row(0);
        arch::settle(top);  // or each row would keep a register from tile to tile
        rows_.find_offsets(offsets_, [=](int i) TILECAST_INLINE { return top + i * Registers::patch_rows; });
        TILECAST_UNROLL
        for (unsigned& offset : offsets_) offset += Registers::column(0) * sizeof(Element);
    }

    /// From a K tile that lies wholly inside the matrix.
    TILECAST_DEVICE void refill(Registers& registers, int piece, int k_tile, bool wanted) const {
        if (!Registers::frees(piece)) return;
        const int i = Registers::vector_of(piece) / Registers::across;
        const int j = Registers::vector_of(piece) % Registers::across;
        const arch::BufferResource buffer{rows_.base(), wanted};
        registers.vectors[i][j] =
            buffer.load<Source::is_read_once>(offset(i, j), static_cast<unsigned>(k_tile) * Tile::row_bytes);
    }

    /// Any K tile, with zeros past the end of K.
    TILECAST_DEVICE void load_edge(Registers& registers, int k_tile) const {
        const arch::BufferResource buffer{rows_.base(), true};
        const unsigned k_offset = k_tile * Tile::row_bytes;
        TILECAST_UNROLL
        for (int j = 0; j < Registers::across; ++j) {
            const bool whole = left(k_tile, j) >= Registers::vector_elements;
            TILECAST_UNROLL
            for (int i = 0; i < Registers::down; ++i) {
                registers.vectors[i][j] =
                    buffer.load_or_zero<Source::is_read_once>(whole, offset(i, j), k_offset);
            }
        }
    }

    /// Stores what load_edge() gave, and then the vector, if any, that the end of K cuts through. A thread
    /// overwrites only zeros that it stored itself.
    TILECAST_DEVICE void store_edge(const Registers& registers, Tile tile, int k_tile) const {
        store_whole(registers, tile);
        const int count = rows_.columns() % Registers::vector_elements;
        const int column = rows_.columns() - count - k_tile * Tile::columns;
        constexpr int patch_columns = Registers::patch_vectors * Registers::vector_elements;
        if (count == 0 || column >= Tile::columns || column % patch_columns != Registers::column(0)) return;
        int first_row = Registers::row(0);
        arch::settle(first_row);  // or this rare path's addresses would take registers in the main loop
        TILECAST_NO_UNROLL
        for (int row = first_row; row < rows_.count(); row += Registers::patch_rows) {
            tile.store(row, column, 0,
                       gather<Element>(rows_.at(row, rows_.columns() - count), sizeof(Element), count));
        }
    }

private:
    using Element = typename Tile::Element;

    TILECAST_DEVICE unsigned offset(int i, int j) const {
        return offsets_[i] + j * Registers::patch_vectors * vector_bytes;
    }
    TILECAST_DEVICE int left(int k_tile, int j) const {
        return rows_.columns() - k_tile * Tile::columns - Registers::column(j);
    }

    TileRows<Source, Tile::rows> rows_;
    unsigned offsets_[Registers::down];
};

/// For any matrix: each element is checked, and has its own 64-bit address.
template <class Tile, int Threads, class Source>
class ElementLoader {
public:
    using Registers = RegisterTile<Tile, Threads>;

    TILECAST_DEVICE ElementLoader(const Source& matrix, int first_row)
        : matrix_(matrix), first_row_(first_row) {}

    TILECAST_DEVICE void refill(Registers& registers, int piece, int k_tile, bool wanted) const {
        if (piece == Registers::pieces - 1 && wanted) load_edge(registers, k_tile);
    }

    TILECAST_DEVICE void load_edge(Registers& registers, int k_tile) const {
        TILECAST_UNROLL
        for (int i = 0; i < Registers::down; ++i) {
            TILECAST_UNROLL
            for (int j = 0; j < Registers::across; ++j) {
                const int row = first_row_ + Registers::row(i);
                const int column = k_tile * Tile::columns + Registers::column(j);
                const auto map = matrix_.row_map();
                const int stored_row = map(map.is_linear ? row : smaller(row, matrix_.rows - 1));
                registers.vectors[i][j] =
                    gather<typename Tile::Element>(matrix_.at(stored_row, column), matrix_.column_stride,
                                                   row < matrix_.rows ? matrix_.columns - column : 0);
            }
        }
    }

    TILECAST_DEVICE void store_edge(const Registers& registers, Tile tile, int /*k_tile*/) const {
        store_whole(registers, tile);
    }

private:
    const Source& matrix_;
    int first_row_;
};

}  // namespace tilecast
