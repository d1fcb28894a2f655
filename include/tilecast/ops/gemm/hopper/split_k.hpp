// What warpgroups do with accumulators that cover only a piece of K.
#pragma once

#include <tilecast/core/work.hpp>
#include <tilecast/ops/gemm/epilogue/fused.hpp>
#include <tilecast/ops/gemm/epilogue/output_tile.hpp>
#include <tilecast/ops/gemm/hopper/block_gemm.hpp>

namespace tilecast {

template <class Config>
class SplitEpilogue {
    using Gemm = HopperGemm<Config>;
    using Output = OutputTile<Config, Gemm>;
    using Accumulator = typename Gemm::Accumulator;
    using Tile = SharedTile<Accumulator, Output::shape.m, Output::shape.n>;
    static constexpr int tile_blocks = Config::cluster.m * Config::cluster.n;

public:
    /// Stores them in the workspace, straight from the registers.
    static TILECAST_DEVICE void store_part(const Gemm& gemm, const GemmArguments& arguments,
                                           const Work& work) {
        uint32_t* const corner = arguments.partials.at(work.part, work.batch, work.row, work.column);
        const int rows = work.end_row - work.row, columns = arguments.partials.stride - work.column;
        Output::for_each_run(gemm, arch::fresh_lane_id(), [&](Position at, auto run) {
            if (at.row < rows && at.column < columns) {
                arch::store_global(corner + int64_t{at.row} * arguments.partials.stride + at.column, run);
            }
        });
    }

    /// Adds them to those of the cluster's other pieces, in the order of K. Each block lays its accumulators
    /// over its pipeline's `ring`, so it can do no further tile, and then adds up and stores a share of the
    /// tile.
    static TILECAST_DEVICE void reduce_in_cluster(const Gemm& gemm, const GemmArguments& arguments,
                                                  const Work& work, float factor, unsigned ring, int rank) {
        const Tile tile{ring};
        arch::partial_barrier<Gemm::threads>();  // the ring is read
        Output::for_each_run(gemm, arch::fresh_lane_id(), [&](Position at, auto run) {
            arch::store_shared(tile.at(at.row, at.column * accumulator_bytes), run);
        });

        const int pieces = arguments.tiling.cluster_split;
        const unsigned thread = arch::thread_id();
        const Share share{
            (thread / arch::wave_size * pieces + rank / tile_blocks) * arch::wave_size +
                thread % arch::wave_size,
            Gemm::threads * static_cast<unsigned>(pieces),
            static_cast<unsigned>(smaller(Tile::rows, larger(0, work.end_row - work.row)) * runs_across)};
        const bool fused = fuses<Config> && needs_fused_output<Config>(arguments.fusion, FusionLevel::scalar);
        const auto store = [&](int row, int column, const Accumulators& accumulators) {
            if (fused) return arch::store_shared(tile.at(row, column * accumulator_bytes), accumulators);
            const auto values = times<C>(arguments.fusion, factor, accumulators);
            if constexpr (is_plain_variant<Config>) {
                store_aligned_run<C>(arguments.c, work.row + row, work.column + column, values);
            } else {
                store_run<C>(arguments.c, work.batch, work.row + row, work.column + column, values);
            }
        };
        arch::cluster_barrier();  // every block's accumulators are written
        if (pieces == 2) {
            add_share<2>(tile, share, rank, 2, store);
        } else if constexpr (most_pieces > 2) {
            add_share<most_pieces>(tile, share, rank, pieces, store);
        }
        arch::cluster_arrive();
        if constexpr (fuses<Config>) {
            if (fused) store_fused(tile, share, arguments, work, factor);
        }
        arch::cluster_wait();  // no block exits while another reads its accumulators
    }

private:
    using C = typename Config::C;
    using Accumulators = Vector<Accumulator, vector_accumulators>;
    static constexpr int most_pieces = max_cluster_blocks / tile_blocks;
    static constexpr int runs_across = Tile::columns / vector_accumulators;

    /// A thread's runs. The blocks take a warp's worth each in turn.
    struct Share {
        unsigned first, stride, end;
    };

    /// From the tile, where the thread has left its totals.
    static TILECAST_DEVICE void store_fused(Tile tile, Share share, const GemmArguments& arguments,
                                            const Work& work, float factor) {
        const FusedOutput<C, FunctorOf<Config>> output(arguments.c, arguments.fusion, work.batch, factor);
        TILECAST_NO_UNROLL
        for (unsigned run = share.first; run < share.end; run += share.stride) {
            const int row = run / runs_across, column = run % runs_across * vector_accumulators;
            if (work.column + column < arguments.columns)
                output.store(work.row + row, work.column + column,
                             load_run<vector_accumulators>(tile, row, column));
        }
    }

    /// Another block's memory is far away, so a thread reads several runs before it adds any.
    template <int MostPieces, class Store>
    static TILECAST_DEVICE void add_share(Tile tile, Share share, int rank, int pieces, Store store) {
        constexpr int in_flight =
            smaller(MostPieces > 2 ? 2 : 4,
                    ceil_div(Tile::rows * runs_across, Gemm::threads * smaller(MostPieces, 3)));
        const unsigned end = share.end;
        TILECAST_NO_UNROLL
        for (unsigned first = share.first; first < end; first += in_flight * share.stride) {
            Accumulators loaded[in_flight][MostPieces];
            TILECAST_UNROLL
            for (int i = 0; i < in_flight; ++i) {
                const unsigned run = first + i * share.stride;
                const unsigned address = tile.at(run / runs_across, run % runs_across * vector_bytes);
                TILECAST_UNROLL
                for (int piece = 0; piece < MostPieces; ++piece) {
                    loaded[i][piece] = bit_cast<Accumulators>(arch::load_from_block_or_zero(
                        run < end && piece < pieces, rank % tile_blocks + piece * tile_blocks, address));
                }
            }
            TILECAST_UNROLL
            for (int i = 0; i < in_flight; ++i) {
                const unsigned run = first + i * share.stride;
                if (run >= end) break;
                TILECAST_UNROLL
                for (int piece = 1; piece < MostPieces; ++piece) add_to(loaded[i][0], loaded[i][piece]);
                store(run / runs_across, run % runs_across * vector_accumulators, loaded[i][0]);
            }
        }
    }
};

}  // namespace tilecast
