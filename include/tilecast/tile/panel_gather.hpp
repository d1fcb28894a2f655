// The loader that gathers an operand's rows for wgmma, which TMA cannot.
#pragma once

#include <tilecast/tile/panel_tile.hpp>
#include <tilecast/tile/row_map.hpp>

namespace tilecast {

/// One warp copies a whole PanelTile, from the `count` rows that `map` gives. Further rows repeat the last or
/// are not written, and reach only accumulators that are never stored.
///
/// A load or a shuffle waits behind the copies ahead of it. So the lanes share out the map's entries once,
/// and each batch of copies has its shuffles first.
template <class Tile>
class PanelGather {
public:
    TILECAST_DEVICE PanelGather(GatheredRows map, int count) : count_(smaller(count, Tile::lines)) {
        const int lane = arch::fresh_lane_id();
        TILECAST_UNROLL
        for (int i = 0; i < entries; ++i) {
            const int row = i * arch::wave_size + lane % lanes_across * pass_rows + lane / lanes_across;
            sources_[i] = count_ > 0 ? map(smaller(row, count_ - 1)) : 0;
        }
    }

    /// Starts to copy from depth `k` on. The rows of `operand` are aligned, and less than 4 GiB apart.
    TILECAST_DEVICE void start(Tile tile, const Matrix& operand, int k) const {
        const int lane = arch::fresh_lane_id(), own_row = lane / lanes_across,
                  byte = lane % lanes_across * vector_bytes;
        const char* const first =
            arch::kept(static_cast<const char*>(operand.data) + int64_t{k} * element_bytes + byte);
        const auto stride = static_cast<unsigned>(operand.row_stride);
        const int left = smaller(operand.columns - k, Tile::length_bytes / element_bytes) * element_bytes;
        if (TILECAST_RARELY(left < Tile::length_bytes)) return start_partial(tile, first, stride, left, lane);
        TILECAST_UNROLL
        for (int top = 0; top < Tile::lines; top += passes * pass_rows) {
            if (top >= count_) break;
            unsigned rows[passes];
            TILECAST_UNROLL
            for (int pass = 0; pass < passes; ++pass) {
                rows[pass] = arch::shuffle_among<lanes_across>(sources_[top / arch::wave_size],
                                                               top % arch::wave_size / pass_rows + pass);
            }
            arch::wave_barrier();  // or ptxas moves each shuffle down to its copy
            TILECAST_UNROLL
            for (int at = 0; at < passes * Tile::panels; ++at) {
                const int pass = at / Tile::panels, panel = at % Tile::panels;
                arch::copy_async_if<vector_bytes>(
                    true, panel_of(tile, panel).at(own_row, byte, top + pass * pass_rows),
                    first + uint64_t{rows[pass]} * stride + panel * Tile::line_bytes);
            }
        }
    }

private:
    using Panel = typename Tile::Panel;
    static constexpr int lanes_across = Panel::row_vectors, pass_rows = arch::wave_size / lanes_across;
    static constexpr int entries = ceil_div(Tile::lines, arch::wave_size),
                         element_bytes = sizeof(typename Tile::Element);
    static constexpr int passes = power_of_two_in(Tile::lines / pass_rows, Tile::lines > 32 ? 8 : 2);

    static TILECAST_DEVICE Panel panel_of(Tile tile, int panel) {
        return {tile.base + panel * Tile::panel_bytes};
    }

    /// For the K tile in which rows end after `left` bytes. The rest becomes zero.
    TILECAST_DEVICE void start_partial(Tile tile, const char* first, unsigned stride, int left,
                                       int lane) const {
        const int byte = lane % lanes_across * vector_bytes;
        TILECAST_UNROLL
        for (int i = 0; i < entries; ++i) {
            TILECAST_NO_UNROLL
            for (int top = i * arch::wave_size; top < smaller(count_, (i + 1) * arch::wave_size);
                 top += pass_rows) {
                const char* const from =
                    first +
                    uint64_t{arch::shuffle_among<lanes_across>(sources_[i], top / pass_rows)} * stride;
                TILECAST_UNROLL
                for (int panel = 0; panel < Tile::panels; ++panel) {
                    const int bytes =
                        larger(0, smaller(left - panel * Tile::line_bytes - byte, vector_bytes));
                    arch::copy_part_async<vector_bytes>(
                        panel_of(tile, panel).at(top + lane / lanes_across, byte),
                        from + panel * Tile::line_bytes, bytes);
                }
            }
        }
    }

    unsigned sources_[entries];
    int count_;
};

}  // namespace tilecast
