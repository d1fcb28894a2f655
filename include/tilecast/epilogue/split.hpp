// What warpgroups do with sums that cover only a piece of K.
#pragma once

#include <tilecast/block/warpgroup_gemm.hpp>
#include <tilecast/core/work.hpp>
#include <tilecast/epilogue/output.hpp>

namespace tilecast {

template <class Config>
class SplitEpilogue {
    using Gemm = WarpgroupGemm<Config>;
    using Sum = typename Gemm::Instruction::Sum;
    using Tile = SharedTile<Sum, Gemm::output_tile.m, Gemm::output_tile.n>;
    static constexpr int tile_blocks = Config::cluster.m * Config::cluster.n;

public:
    /// Stores them in the workspace, straight from the registers.
    static TILECAST_DEVICE void store_part(const Gemm& gemm, const GemmArguments& arguments,
                                           const Work& work) {
        uint32_t* const corner = arguments.partials.at(work.part, work.row, work.column);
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
        arch::partial_barrier<Gemm::threads>();  // the ring is read
        gemm.for_each_run(
            [&](auto at, auto run) { arch::store_shared(tile.at(at.row, at.column * sum_bytes), run); });

        const int pieces = arguments.tiling.cluster_split;
        arch::cluster_barrier();  // every block's sums are written
        if (pieces == 2) {
            store_share<2>(tile, arguments, work, rank, 2);
        } else if constexpr (most_pieces > 2) {
            store_share<most_pieces>(tile, arguments, work, rank, pieces);
        }
        arch::cluster_arrive();
        arch::cluster_wait();  // no block exits while another reads its sums
    }

private:
    using Sums = Vector<Sum, sum_columns>;
    static constexpr int most_pieces = max_cluster_blocks / tile_blocks;
    static constexpr int runs_across = Tile::columns / sum_columns;

    /// Another block's memory is far away, so a thread reads several runs before it adds any.
    template <int MostPieces>
    static TILECAST_DEVICE void store_share(Tile tile, const GemmArguments& arguments, const Work& work,
                                            int rank, int pieces) {
        constexpr int in_flight =
            smaller(MostPieces > 2 ? 2 : 4,
                    ceil_div(Tile::rows * runs_across, Gemm::threads * smaller(MostPieces, 3)));
        const unsigned runs = smaller(Tile::rows, larger(0, arguments.c.rows - work.row)) * runs_across;
        const int own = rank / tile_blocks;
        const unsigned share = round_up<unsigned>(ceil_div<unsigned>(runs, pieces), arch::wave_size),
                       end = smaller(runs, (own + 1) * share);
        TILECAST_NO_UNROLL
        for (unsigned first = own * share + arch::thread_id(); first < end;
             first += in_flight * Gemm::threads) {
            Sums loaded[in_flight][MostPieces] = {};
            TILECAST_UNROLL
            for (int i = 0; i < in_flight; ++i) {
                const unsigned run = smaller(first + i * Gemm::threads, end - 1);
                const unsigned address = tile.at(run / runs_across, run % runs_across * vector_bytes);
                TILECAST_UNROLL
                for (int piece = 0; piece < MostPieces; ++piece) {
                    if (piece == own) {
                        loaded[i][piece] = arch::load_shared<Sums>(address);
                    } else if (piece < pieces) {
                        loaded[i][piece] = bit_cast<Sums>(
                            arch::load_from_block(rank % tile_blocks + piece * tile_blocks, address));
                    }
                }
            }
            TILECAST_UNROLL
            for (int i = 0; i < in_flight; ++i) {
                const unsigned run = first + i * Gemm::threads;
                if (run >= end) break;
                TILECAST_UNROLL
                for (int piece = 1; piece < MostPieces; ++piece) add_to(loaded[i][0], loaded[i][piece]);
                store_run<typename Config::C>(arguments.c, work.row + run / runs_across,
                                              work.column + run % runs_across * sum_columns, loaded[i][0]);
            }
        }
    }
};

}  // namespace tilecast
