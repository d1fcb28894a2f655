// What warpgroups do with sums that cover only a piece of K.
#pragma once

#include <tilecast/block/warpgroup_gemm.hpp>
#include <tilecast/core/work.hpp>
#include <tilecast/epilogue/output.hpp>

namespace tilecast {

template <class Config>
class SplitEpilogue {
    using Gemm = WarpgroupGemm<Config>;
    using Tile = SharedTile<float, Config::block_tile.m, Config::block_tile.n>;
    static constexpr int tile_blocks = Config::cluster.m * Config::cluster.n;

public:
    /// Stores them in the workspace, straight from the registers.
    static TILECAST_DEVICE void store_part(const Gemm& gemm, const GemmArguments& arguments,
                                           const Work& work) {
        float* const corner = arguments.partials.at(work.part, work.row, work.column);
        const int rows = arguments.c.rows - work.row, columns = arguments.partials.stride - work.column;
        gemm.for_each_run([&](auto at, auto run) {
            if (at.row < rows && at.column < columns) {
                arch::store_global(corner + int64_t{at.row} * arguments.partials.stride + at.column, run);
            }
        });
    }

    /// Adds them to those of the cluster's other pieces, in the order of K. Each block lays its sums over its
    /// pipeline's `ring`, so it can do no further tile, and then adds up and stores a share of the tile.
    static TILECAST_DEVICE void reduce_in_cluster(const Gemm& gemm, const GemmArguments& arguments,
                                                  const Work& work, unsigned ring, int rank) {
        const Tile tile{ring};
        if constexpr (Gemm::warpgroups > 1) arch::partial_barrier<Gemm::threads>();  // the ring is read
        gemm.for_each_run(
            [&](auto at, auto run) { arch::store_shared(tile.at(at.row, at.column * sizeof(float)), run); });
        arch::cluster_publish();
        arch::cluster_wait();  // every block's sums are written

        constexpr int runs_across = Tile::columns / store_columns;
        const int pieces = arguments.tiling.cluster_split;
        const int runs = smaller(Tile::rows, arguments.c.rows - work.row) * runs_across;
        const int share = ceil_div(runs, pieces), first = rank / tile_blocks * share;
        TILECAST_NO_UNROLL
        for (int run = first + arch::thread_id(); run < smaller(runs, first + share); run += Gemm::threads) {
            const int row = run / runs_across, column = run % runs_across * store_columns;
            store_sums<typename Config::C>(arguments, work.part, work.row + row, work.column + column,
                                           add_pieces(tile, row, column, rank % tile_blocks, pieces));
        }
        arch::cluster_arrive();
        arch::cluster_wait();  // no block exits while another reads its sums
    }

private:
    static TILECAST_DEVICE SumRun add_pieces(Tile tile, int row, int column, int first_rank, int pieces) {
        constexpr int most = max_cluster_blocks / tile_blocks;
        const unsigned low = tile.at(row, column * sizeof(float)),
                       high = tile.at(row, (column + 4) * sizeof(float));
        SumRun loaded[most] = {};
        TILECAST_UNROLL
        for (int i = 0; i < most; ++i) {
            const int rank = first_rank + i * tile_blocks;
            if (i < pieces) loaded[i] = {arch::load_from_block(rank, low), arch::load_from_block(rank, high)};
        }
        TILECAST_UNROLL
        for (int i = 1; i < most; ++i) loaded[0].add(loaded[i]);
        return loaded[0];
    }
};

}  // namespace tilecast
