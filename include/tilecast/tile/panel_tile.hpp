// An operand's tile in shared memory, as Hopper's TMA writes it and wgmma reads it.
#pragma once

#include <tilecast/core/matrix.hpp>
#include <tilecast/core/tensor_map.hpp>
#include <tilecast/tile/shared_tile.hpp>

namespace tilecast {

/// The tile keeps the order that it has in global memory. Its contiguous side is cut into panels one swizzle
/// wide, and each panel holds all of its lines.
///
/// In global memory, each `Interleaved` lines may take turns, a panel's width at a time.
template <class T, int Rows, int Depth, Major Order, int Widest = box_row_bytes, int Interleaved = 1>
struct PanelTile {
    using Element = T;
    static constexpr Major major = Order;
    static constexpr int interleaved = Interleaved;
    static constexpr int lines = Order == Major::k ? Rows : Depth;
    static constexpr int length_bytes = (Order == Major::k ? Depth : Rows) * sizeof(T) / values_in<T>;
    static constexpr int line_bytes =
        smaller(length_bytes, Widest);  ///< less only in a short K tile of 4 bits
    static constexpr int panel_width = line_bytes / sizeof(T);
    static constexpr int panels = length_bytes / line_bytes;
    static constexpr int panel_bytes = lines * line_bytes;
    static constexpr int bytes = panels * panel_bytes;
    using Panel = SharedTile<T, lines, panel_width>;

    unsigned base;

    /// From `base`, and before the swizzle, which the hardware applies.
    static TILECAST_DEVICE constexpr unsigned offset(unsigned row, unsigned k) {
        const unsigned line = Order == Major::k ? row : k, along = Order == Major::k ? k : row;
        return along / panel_width * panel_bytes + line * line_bytes + along % panel_width * sizeof(T);
    }
};

}  // namespace tilecast
