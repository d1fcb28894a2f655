// The loader that brings an operand's tiles to shared memory with Hopper's TMA.
#pragma once

#include <tilecast/arch/arch.hpp>
#include <tilecast/tile/panel_tile.hpp>

namespace tilecast {

/// Which of an operand's rows a tile covers.
struct TmaRows {
    int batch, first, end;
    bool whole_slabs;  ///< set if `end` is not the matrix's end, for which the edge map was made
    bool in_pairs;     ///< whether the map interleaves two sets of rows
};

/// `Sharers` blocks of a cluster need the same tile. Each loads a slab of every panel's lines, and multicasts
/// it to the others. `Batched` says that the maps have four dimensions, as those of interleaved lines always
/// do.
///
/// TMA takes several times longer to zero a line outside the matrix than to load one inside it. So where
/// lines are rows, those past the edge are not written. They reach only accumulators that are never stored.
template <class Tile, int Sharers, bool Batched>
class TmaLoader {
    static constexpr int slab_lines = Tile::lines / Sharers;
    static constexpr bool lines_are_rows = Tile::major == Major::k;

public:
    /// `blocks` has a bit for each sharer, and this block is the `share`-th of them.
    TILECAST_DEVICE TmaLoader(const OperandMaps& maps, TmaRows rows, int share, unsigned blocks)
        : first_row_(rows.first),
          slab_(share * slab_lines),
          batch_(rows.batch),
          pair_shift_(rows.in_pairs ? 1 : 0),
          blocks_(blocks) {
        int lines = lines_are_rows ? larger(0, smaller(rows.end - rows.first, Tile::lines)) : Tile::lines;
        if (rows.whole_slabs) lines = round_up(lines, slab_lines);
        bytes_ = lines * Tile::line_bytes * Tile::panels;
        map_ = lines - slab_ >= slab_lines ? &maps.whole : &maps.edge;
        fetches_ = lines > slab_;
    }

    /// The bytes that arrive for each K tile, from all sharers together.
    TILECAST_DEVICE int bytes() const { return bytes_; }

    TILECAST_DEVICE void issue(Tile tile, int k, arch::Mbarrier landed) const {
        for_each_box(k, [&](int panel, auto... corner) {
            const unsigned to = tile.base + panel * Tile::panel_bytes + slab_ * Tile::line_bytes;
            if constexpr (Sharers == 1) {
                arch::tma_load(to, *map_, corner..., landed);
            } else {
                arch::tma_load_multicast(to, *map_, corner..., landed, blocks_);
            }
        });
    }

    /// Brings what issue() will load to the L2 cache.
    TILECAST_DEVICE void prefetch(int k) const {
        for_each_box(k, [&](int /*panel*/, auto... corner) { arch::tma_prefetch(*map_, corner...); });
    }

    /// Brings the maps that the loads will use to TMA's descriptor cache.
    static TILECAST_DEVICE void prefetch_maps(const OperandMaps& maps, int rows) {
        if (!lines_are_rows || rows >= slab_lines) arch::prefetch(maps.whole);
        if (lines_are_rows && rows % slab_lines != 0) arch::prefetch(maps.edge);
    }

private:
    template <class Each>
    TILECAST_DEVICE void for_each_box(int k, Each each) const {
        if (!fetches_) return;
        const int line = (lines_are_rows ? first_row_ : k) + slab_,
                  first = lines_are_rows ? k / values_in<typename Tile::Element> : first_row_;
        TILECAST_UNROLL
        for (int panel = 0; panel < Tile::panels; ++panel) {
            const int along = first + panel * Tile::panel_width;
            if constexpr (Tile::interleaved > 1) {
                each(panel, batch_, line / Tile::interleaved, along * Tile::interleaved);
            } else if constexpr (Batched) {
                each(panel, batch_, line >> pair_shift_, along);
            } else {
                each(panel, line, along);
            }
        }
    }

    const TensorMap* map_;
    int first_row_, slab_, batch_, pair_shift_, bytes_;
    unsigned blocks_;
    bool fetches_;
};

}  // namespace tilecast
