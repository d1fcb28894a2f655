// Who does which tile and which range of K.
#pragma once

#include <tilecast/arch/arch.hpp>
#include <tilecast/core/arguments.hpp>
#include <tilecast/core/work.hpp>

namespace tilecast {

/// Deals a Tiling's (tile, part) pairs round-robin to the clusters of the grid. With a cluster for each pair
/// that is a plain grid; with fewer, the kernel is persistent.
///
/// Tiles go down a band of rows, then to its next column, and the next band runs back the other way. So the
/// blocks that run together cover a near square of C, and share their operands in the L2 cache. Parts
/// change last, because neighbouring blocks that read the same lines at the same time are served together.
template <Shape BlockTile, Shape Cluster = Shape{1, 1, 1}>
class TileSchedule {
public:
    /// A cluster's ranks run down its tile, then across it, then along K.
    static constexpr int tile_blocks = Cluster.m * Cluster.n;

    TILECAST_DEVICE TileSchedule(const GemmArguments& arguments, int cluster, int rank)
        : tiling_(arguments.tiling), order_(arguments.order), index_(cluster), rank_(rank) {}

    TILECAST_DEVICE bool has_work() const { return index_ < order_.tiles.value * tiling_.parts; }
    TILECAST_DEVICE void advance() { index_ += tiling_.clusters; }

    TILECAST_DEVICE Work work() const {
        const unsigned tile = order_.tiles.remainder(index_), part = order_.tiles.quotient(index_);
        const unsigned band = order_.band_tiles.quotient(tile), in_band = order_.band_tiles.remainder(tile);
        const bool last = (band + 1) * tiling_.band >= static_cast<unsigned>(tiling_.tiles_m);
        const unsigned across = last ? order_.last_band.quotient(in_band) : order_.band.quotient(in_band);
        const unsigned m =
            band * tiling_.band + in_band - across * (last ? order_.last_band.value : order_.band.value);
        const unsigned n = band % 2 == 0 ? across : tiling_.tiles_n - 1 - across;

        // The first `longer` pieces of K take one step more than the rest.
        const unsigned piece = part + rank_ / tile_blocks;
        const unsigned steps = tiling_.piece_steps, longer = tiling_.longer_pieces;
        return {.row = static_cast<int>((m * Cluster.m + rank_ % Cluster.m) * BlockTile.m),
                .column = static_cast<int>((n * Cluster.n + rank_ / Cluster.m % Cluster.n) * BlockTile.n),
                .first_step = static_cast<int>(piece * steps + smaller(piece, longer)),
                .steps = static_cast<int>(steps + (piece < longer ? 1 : 0)),
                .part = static_cast<int>(part)};
    }

private:
    const Tiling& tiling_;
    const TileOrder& order_;
    unsigned index_, rank_;
};

}  // namespace tilecast
