// The loader that fills a stage for wgmma from rows that lie anywhere, with zeros around them.
#pragma once

#include <tilecast/tile/panel_tile.hpp>

namespace tilecast {

/// One warp waits for the current stage of an MbarrierRing of PanelTiles, and starts to copy `columns`
/// elements to each of its rows from `begin` to before `end`. `address_of(row)` is called only for those, and
/// there is at least one.
///
/// A shuffle waits behind the copies ahead of it, so those of several copies come first.
template <class Ring, class AddressOf>
TILECAST_DEVICE void gather_rows(const Ring& ring, int begin, int end, int columns, AddressOf address_of) {
    using Tile = decltype(ring.stage());
    using Panel = typename Tile::Panel;
    constexpr int across = Panel::row_vectors, pass_rows = arch::wave_size / across,
                  passes = power_of_two_in(Tile::lines / pass_rows, 4);
    const int lane = arch::fresh_lane_id(), own_row = lane / across, byte = lane % across * vector_bytes;
    const int left = columns * int{sizeof(typename Tile::Element)} - byte;
    // Each lane finds one of 32 rows, a turn ahead.
    const auto nearest = [&](int row) TILECAST_INLINE { return smaller(larger(row, begin), end - 1); };
    const char* next = address_of(nearest(lane));
    ring.wait_until_empty();
    TILECAST_NO_UNROLL
    for (int top = 0; top < Tile::lines; top += arch::wave_size) {
        const auto addresses = bit_cast<Words<2>>(next);
        next = address_of(nearest(top + arch::wave_size + lane));
        TILECAST_NO_UNROLL
        for (int first = top; first < smaller(top + arch::wave_size, Tile::lines);
             first += passes * pass_rows) {
            Words<2> sources[passes];
            TILECAST_UNROLL
            for (int pass = 0; pass < passes; ++pass) {
                const int owner = first + pass * pass_rows + own_row;
                sources[pass] = {arch::shuffle(addresses[0], owner), arch::shuffle(addresses[1], owner)};
            }
            arch::wave_barrier();  // or ptxas moves each shuffle down to its copy
            TILECAST_UNROLL
            for (int at = 0; at < passes * Tile::panels; ++at) {
                const int pass = at / Tile::panels, further = at % Tile::panels * Tile::line_bytes;
                const Panel to{ring.stage().base + at % Tile::panels * Tile::panel_bytes +
                               first * Tile::line_bytes};
                const int row = first + pass * pass_rows + own_row;
                arch::copy_vector_or_zeros(row >= begin && row < end && further < left,
                                           to.at(own_row, byte, pass * pass_rows),
                                           bit_cast<const char*>(sources[pass]) + byte + further);
            }
        }
    }
}

}  // namespace tilecast
