// The tiles of A and B in a stage of the `stream` pipeline, and their copies.
#pragma once

#include <tilecast/block/operand_stage.hpp>
#include <tilecast/ops/gemm/operand.hpp>
#include <tilecast/tile/row_map.hpp>

namespace tilecast {

/// A warp multiplies this much of B's rows at a time: a vector for each of the four lanes of a row.
inline constexpr int stream_step_bytes = 4 * vector_bytes;

/// For two neighbouring rows whose four lanes each read the same one of their `Run` neighbouring vectors.
template <int RowBytes, int Run>
struct QuadSwizzle {
    static_assert(RowBytes % (2 * stream_step_bytes) == 0 && (Run == 1 || Run == 4));
    static constexpr unsigned period = 2;

    static TILECAST_DEVICE unsigned at(unsigned base, unsigned row, unsigned byte) {
        const unsigned swizzle = Run == 1 ? row % 2 * 4 : row % 2 * 2 + byte / (8 * vector_bytes) % 2;
        return base + row * RowBytes + (byte ^ swizzle * vector_bytes);
    }
};

template <class T, int Rows, int Depth, int Run = 1>
using StreamTile = SharedTile<T, Rows, Depth / values_in<T>, QuadSwizzle<Depth * bits_of<T> / 8, Run>>;

/// A thread's share of the asynchronous copies of a tile, in which a warp takes as much of a row as it can.
/// Rows past the edge are not written, and reach only accumulators that are never stored.
template <class Tile, int Threads, class Map>
class RowCopy {
    /// A pass has an even number of rows, so that QuadSwizzle and SwiGLU's row map repeat.
    static constexpr int lanes_across =
        power_of_two_in(Tile::row_vectors, power_of_two_in(Threads / 2, Threads));
    static constexpr int pass_rows = Threads / lanes_across, passes = ceil_div(Tile::rows, pass_rows);
    static constexpr int pass_bytes = lanes_across * vector_bytes;
    static constexpr bool may_gather = same_type<Map, OptionallyGatheredRows>;

public:
    /// The rows of a tile lie less than 2 GiB apart.
    TILECAST_DEVICE RowCopy(const Matrix& operand, Map map, int first_row, int first_k_tile)
        : length_(operand.columns * sizeof(typename Tile::Element)),
          rows_(arch::kept(smaller(operand.rows - first_row, Tile::rows) - own_row())),
          place_(arch::kept(Tile{0}.at(own_row(), own_byte()))) {
        if constexpr (may_gather) {
            const auto mapped = map_rows(Input{operand}, map, operand.rows);
            const TileRows<MappedInput<Map>, Tile::rows> rows(mapped, first_row);
            rows.find_offsets(offsets_, [](int pass) { return own_row() + pass * pass_rows; });
            next_ = rows.base();
        } else {
            offsets_[0] = arch::kept(map(pass_rows) * static_cast<unsigned>(operand.row_stride));
            next_ = operand.at(map(first_row + own_row()), 0);
        }
        next_ += own_byte() + int64_t{first_k_tile} * Tile::row_bytes;
    }

    /// For each K tile in turn, and then for some that are not `wanted`. Unless it is `Whole`, what lies past
    /// the end of K becomes zero.
    template <bool Whole>
    TILECAST_DEVICE void start(Tile tile, int k_tile, bool wanted) {
        const int rows = wanted ? rows_ : 0;
        TILECAST_UNROLL
        for (int pass = 0; pass < passes; ++pass) {
            TILECAST_UNROLL
            for (int across = 0; across < Tile::row_bytes; across += pass_bytes) {
                const unsigned to = tile.base + place_in(pass) + across;
                const char* const from =
                    next_ + (may_gather ? offsets_[pass] : uint64_t{offsets_[0]} * pass) + across;
                if constexpr (Whole) {
                    arch::copy_async_if<vector_bytes>(pass * pass_rows < rows, to, from);
                } else if (pass * pass_rows < rows) {
                    const int left = length_ - (k_tile * Tile::row_bytes + own_byte() + across);
                    arch::copy_part_async<vector_bytes>(to, from, larger(0, smaller(left, vector_bytes)));
                }
            }
        }
        next_ += Tile::row_bytes;
    }

private:
    /// A swizzle is an XOR of a row's bits. So the pass's can be applied apart, if its bits and the thread's
    /// never meet.
    TILECAST_DEVICE unsigned place_in(int pass) const {
        const unsigned top = pass * pass_rows, down = top * Tile::row_bytes;
        if constexpr ((pass_rows & (pass_rows - 1)) != 0) return Tile{0}.at(own_row(), own_byte(), top);
        return (place_ ^ (Tile{0}.at(top, 0) - down)) + down;
    }

    static TILECAST_DEVICE int own_row() { return static_cast<unsigned>(arch::thread_id()) / lanes_across; }
    static TILECAST_DEVICE int own_byte() {
        return static_cast<unsigned>(arch::thread_id()) % lanes_across * vector_bytes;
    }

    const char* next_;
    /// Of each pass if it may gather. Otherwise only the first is used, and is the step between passes.
    unsigned offsets_[passes];
    int length_;  ///< of a row, in bytes
    int rows_;    ///< from the thread's first on
    unsigned place_;
};

}  // namespace tilecast
