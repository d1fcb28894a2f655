// Copying an operand's tiles from global memory straight to shared memory, one K tile after another.
#pragma once

#include <tilecast/tile/async_distribution.hpp>
#include <tilecast/tile/loader.hpp>

namespace tilecast {

/// For a matrix with K contiguous and aligned rows.
template <class Tile, int Threads, class Source>
class AsyncLoader {
    using Places = AsyncDistribution<Tile, Threads>;

public:
    static constexpr int copies = Places::copies;

    TILECAST_DEVICE AsyncLoader(const Source& source, int first_row)
        : rows_(source, first_row), corner_(arch::in_scalar_register(rows_.base())) {
        rows_.find_offsets(offsets_, [](int i) TILECAST_INLINE { return Places::row(i); });
        TILECAST_UNROLL
        for (int i = 0; i < copies; ++i) offsets_[i] += Places::column(i) * sizeof(Element);
    }

    /// The i-th vector of a K tile that lies wholly inside the matrix. If that is not `wanted`, nothing is
    /// read, and the tile may get any value.
    TILECAST_DEVICE void copy(Tile tile, int i, int k_tile, bool wanted) const {
        arch::copy_async(places_.destination(tile, i), {corner_, wanted}, offsets_[i],
                         static_cast<unsigned>(k_tile) * Tile::row_bytes);
    }

    /// Any K tile, with zeros for each vector that reaches past the end of K.
    TILECAST_DEVICE void copy_edge(Tile tile, int k_tile) const {
        const arch::BufferResource buffer{corner_, true};
        TILECAST_UNROLL
        for (int i = 0; i < copies; ++i) {
            arch::copy_async_or_zero(left(k_tile, i) >= vector_elements, places_.destination(tile, i), buffer,
                                     offsets_[i], static_cast<unsigned>(k_tile) * Tile::row_bytes);
        }
    }

    /// Whether K ends inside one of the K tile's vectors.
    TILECAST_DEVICE bool is_cut(int k_tile) const {
        return rows_.columns() % vector_elements != 0 &&
               rows_.columns() - k_tile * Tile::columns < Tile::columns;
    }

    /// Stores those vectors, if any, once copy_edge() has landed. A thread overwrites only zeros of its own.
    TILECAST_DEVICE void store_cut(Tile tile, int k_tile) const {
        TILECAST_NO_UNROLL
        for (int i = 0; i < copies; ++i) {
            const int count = left(k_tile, i), row = Places::row(i);
            if (count <= 0 || count >= vector_elements || row >= rows_.count()) continue;
            arch::store_shared(
                tile.at(row, Places::column(i) * sizeof(Element)),
                gather<Element>(rows_.at(row, rows_.columns() - count), sizeof(Element), count));
        }
    }

private:
    using Element = typename Tile::Element;
    static constexpr int vector_elements = vector_bytes / sizeof(Element);

    TILECAST_DEVICE int left(int k_tile, int i) const {
        return rows_.columns() - k_tile * Tile::columns - Places::column(i);
    }

    TileRows<Source, Tile::rows> rows_;
    const char* corner_;
    Places places_;
    unsigned offsets_[copies];
};

}  // namespace tilecast
