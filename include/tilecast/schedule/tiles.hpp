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

    TILECAST_DEVICE TileSchedule(const Tiling& tiling, int cluster, int rank)
        : tiling_(tiling), index_(cluster), rank_(rank) {}

    TILECAST_DEVICE bool has_work() const {
        return index_ < static_cast<unsigned>(tiling_.tiles_m * tiling_.tiles_n * tiling_.parts);
    }
    TILECAST_DEVICE void advance() { index_ += tiling_.clusters; }

    TILECAST_DEVICE Work work() const {
        const unsigned tiles = tiling_.tiles_m * tiling_.tiles_n;
        const unsigned tile = index_ % tiles, part = index_ / tiles;
        const unsigned band_tiles = tiling_.band * tiling_.tiles_n;
        const unsigned band = tile / band_tiles, in_band = tile % band_tiles;
        const unsigned height = smaller<unsigned>(tiling_.band, tiling_.tiles_m - band * tiling_.band);
        const unsigned m = band * tiling_.band + in_band % height;
        const unsigned n = band % 2 == 0 ? in_band / height : tiling_.tiles_n - 1 - in_band / height;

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
    unsigned index_, rank_;
};

}  // namespace tilecast
