// An operand's tile in shared memory, as Hopper's copy engine writes it.
#pragma once

#include <tilecast/core/arguments.hpp>

namespace tilecast {

/// The tile keeps the order that it has in global memory. Its contiguous side is cut into panels one swizzle
/// wide, and each panel holds all of its lines.
template <class T, int Rows, int Depth, Major Order>
struct PanelTile {
    static constexpr Major major = Order;
    static constexpr int panel_width = box_row_bytes / sizeof(T);
    static constexpr int panels = (Order == Major::k ? Depth : Rows) / panel_width;
    static constexpr int lines = Order == Major::k ? Rows : Depth;
    static constexpr int panel_bytes = lines * box_row_bytes;
    static constexpr int bytes = panels * panel_bytes;

    /// Before the swizzle, which the hardware applies.
    static TILECAST_DEVICE constexpr unsigned offset(unsigned row, unsigned k) {
        const unsigned line = Order == Major::k ? row : k, along = Order == Major::k ? k : row;
        return along / panel_width * panel_bytes + line * box_row_bytes + along % panel_width * sizeof(T);
    }
};

}  // namespace tilecast
