// The tile scheduler: which block computes which output tile, over which range of K.
#pragma once

#include <tilecast/arch/arch.hpp>
#include <tilecast/core/work.hpp>
#include <tilecast/ops/gemm/arguments.hpp>

namespace tilecast {

/// A position among the groups of a grouped GEMM, whose counts of rows are in device memory.
struct Group {
    int index = 0;
    int first_row = 0, rows = 0;

    /// Goes on to the group that has item `item`, counted from this group's first, and leaves in `item` its
    /// number there. A group has `items(rows)` of them. Returns false past the last group.
    ///
    /// A negative count is 0, and no group reaches past `all_rows`.
    template <class Items>
    TILECAST_DEVICE bool seek(const Batch& batch, int all_rows, unsigned& item, Items items) {
        TILECAST_NO_UNROLL
        for (; index < batch.count; ++index, first_row += batch.is_masked ? 0 : rows) {
            rows = smaller(larger(0, arch::load_uniform(batch.group_rows + index)), all_rows - first_row);
            if (item < items(rows)) return true;
            item -= items(rows);
        }
        return false;
    }
};

/// Deals a Tiling's (tile, part, batch) triples round-robin to the clusters of the grid. With a cluster for
/// each that is a plain grid; with fewer, the kernel is persistent.
///
/// Tiles go down a band of rows, then to its next column, and the next band runs back the other way. So the
/// blocks that run together cover a near square of C, and share their operands in the L2 cache. Parts
/// change after tiles, because neighbouring blocks that read the same lines at the same time are served
/// together. A group is one band.
///
/// On a GPU of several chiplets, each gets one stretch of that order, and so covers a square of its own.
///
/// Without `Groups` it leaves out the code for them, and for a `Single` product that for batches and parts.
template <Shape BlockTile, Shape Cluster = Shape{1, 1, 1}, bool Groups = true, bool Single = false,
          class GroupPosition = Group>
class TileSchedule {
public:
    /// A cluster's ranks run down its tile, then across it, then along K.
    static constexpr int tile_blocks = Cluster.m * Cluster.n;

    TILECAST_DEVICE TileSchedule(int cluster, int rank) : index_(cluster), rank_(rank) {}

    /// These two say whether there is work. Only a grouped GEMM may have none at the start.
    TILECAST_DEVICE bool start(const GemmArguments& arguments) {
        if (!is_grouped(arguments)) return true;
        if (!arguments.batch.is_settled) arch::grid_dependency_wait();
        if (find_group(arguments)) return true;
        arch::grid_dependency_wait();  // or a grid with no work would end before the previous one
        return false;
    }
    TILECAST_DEVICE bool advance(const GemmArguments& arguments) {
        index_ += arguments.tiling.clusters;
        return is_grouped(arguments) ? find_group(arguments) : index_ < arguments.order.works;
    }

    /// What advance() last returned. Asking again spares the register that would hold it.
    TILECAST_DEVICE bool has_work(const GemmArguments& arguments) const {
        return is_grouped(arguments) ? group_.index < arguments.batch.count : index_ < arguments.order.works;
    }

    TILECAST_DEVICE Work work(const GemmArguments& arguments) const {
        const Tiling& tiling = arguments.tiling;
        const Place place = is_grouped(arguments) ? in_group(arguments) : in_batch(arguments);

        // The first `longer` splits of K take one K tile more than the rest.
        const unsigned split = place.part + rank_ / tile_blocks;
        const unsigned k_tiles = tiling.split_k_tiles, longer = tiling.longer_splits;
        const unsigned m = place.m * Cluster.m + rank_ % Cluster.m;
        const unsigned n = place.n * Cluster.n + rank_ / Cluster.m % Cluster.n;
        return {.row = static_cast<int>(group_.first_row + m * BlockTile.m),
                .column = static_cast<int>(n * BlockTile.n),
                .first_k_tile = static_cast<int>(split * k_tiles + smaller(split, longer)),
                .k_tiles = static_cast<int>(k_tiles + (split < longer ? 1 : 0)),
                .part = static_cast<int>(place.part),
                .batch = place.batch,
                .end_row = place.end_row};
    }

private:
    static TILECAST_DEVICE bool is_grouped(const GemmArguments& arguments) {
        return Groups && arguments.batch.is_grouped();
    }

    struct Place {
        unsigned m, n, part;
        int batch, end_row;
    };

    TILECAST_DEVICE Place in_batch(const GemmArguments& arguments) const {
        const Tiling& tiling = arguments.tiling;
        const TileOrder& order = arguments.order;
        const unsigned index = arch::has_chiplets ? by_chiplet(arguments.shares) : index_;
        const unsigned tile = Single ? index : order.tiles.remainder(index),
                       round = order.tiles.quotient(index);
        const unsigned band = order.band_tiles.quotient(tile), in_band = order.band_tiles.remainder(tile);
        const bool last = (band + 1) * tiling.band >= static_cast<unsigned>(tiling.tiles_m);
        const unsigned across = last ? order.last_band.quotient(in_band) : order.band.quotient(in_band);
        return {band * tiling.band + in_band - across * (last ? order.last_band.value : order.band.value),
                band % 2 == 0 ? across : tiling.tiles_n - 1 - across,
                Single ? 0 : order.parts.remainder(round),
                Single ? 0 : static_cast<int>(order.parts.quotient(round)), arguments.a_rows};
    }

    /// Any count of chiplets gives each work once.
    TILECAST_DEVICE unsigned by_chiplet(const ChipletShares& shares) const {
        const unsigned chiplet = shares.chiplets.remainder(index_);
        return chiplet * shares.each + smaller(chiplet, shares.longer) + shares.chiplets.quotient(index_);
    }

    TILECAST_DEVICE Place in_group(const GemmArguments& arguments) const {
        const unsigned down = tiles_down(group_.rows), column = index_ / down;
        return {index_ - column * down, arguments.order.parts.quotient(column),
                arguments.order.parts.remainder(column), group_.index, group_.first_row + group_.rows};
    }

    static TILECAST_DEVICE unsigned tiles_down(unsigned rows) {
        return ceil_div<unsigned>(rows, BlockTile.m * Cluster.m);
    }

    /// Afterwards the index counts from the start of that group.
    TILECAST_DEVICE bool find_group(const GemmArguments& arguments) {
        const unsigned across = arguments.tiling.tiles_n * arguments.tiling.parts;
        return group_.seek(arguments.batch, arguments.a_rows, index_,
                           [&](unsigned rows) TILECAST_INLINE { return tiles_down(rows) * across; });
    }

    unsigned index_, rank_;
    GroupPosition group_;
};

}  // namespace tilecast
