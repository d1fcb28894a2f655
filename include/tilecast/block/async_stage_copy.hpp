// The copy that brings a K tile to shared memory without passing through registers.
#pragma once

#include <tilecast/block/k_tile_cursor.hpp>
#include <tilecast/block/operand_stage.hpp>
#include <tilecast/tile/async_loader.hpp>
#include <tilecast/tile/async_transposed_loader.hpp>

namespace tilecast {

/// Copies a work's K tiles, the last first, into a ring of stages. Its waits are for this thread's share; the
/// other threads' need a barrier after them.
template <class Config, class A, class B>
class AsyncStageCopy {
    static_assert(copies_async<Config>);
    static_assert(same_type<typename Config::B, OperandElement<Config, typename Config::B>>,
                  "these copies cannot widen");
    template <class Tile, class Source>
    using Loader = Either<Tile::transposed, AsyncTransposedLoader<Tile, block_threads<Config>, Source>,
                          AsyncLoader<Tile, block_threads<Config>, Source>>;
    using LoaderA = Loader<StageTileA<Config>, A>;
    using LoaderB = Loader<StageTileB<Config>, B>;

public:
    static constexpr int pieces = LoaderA::copies + LoaderB::copies;

    TILECAST_DEVICE AsyncStageCopy(const A& a, const B& b, const Work& work)
        : loader_a_(a, work.row), loader_b_(b, work.column), k_tiles_(work) {}

    /// Starts the copies of `Ahead` K tiles, and waits for the first.
    template <int Ahead>
    TILECAST_DEVICE void start(OperandRing<Config> ring) {
        const OperandStage<Config> first = ring.current;
        arch::begin_copies();
        loader_a_.copy_edge(first.template tile<0>(), k_tiles_.last());
        loader_b_.copy_edge(first.template tile<1>(), k_tiles_.last());
        arch::end_copy_group();
        if (loader_a_.is_cut(k_tiles_.last()) || loader_b_.is_cut(k_tiles_.last())) {
            wait<0>();  // or the zeros could land on top of the elements
            loader_a_.store_cut(first.template tile<0>(), k_tiles_.last());
            loader_b_.store_cut(first.template tile<1>(), k_tiles_.last());
        }
        TILECAST_UNROLL
        for (int i = 1; i < Ahead; ++i) {
            ring.advance();
            TILECAST_UNROLL
            for (int piece = 0; piece < pieces; ++piece) load_piece(ring.current, piece);
            end_pieces();
        }
        wait<Ahead - 1>();
    }

    TILECAST_DEVICE const KTileCursor& cursor() const { return k_tiles_; }

    /// As in StageCopy. These copies need no store.
    TILECAST_DEVICE void store_piece(OperandStage<Config> /*stage*/, int /*piece*/) const {}

    /// Starts to copy a piece of the next K tile. Once no K tile is left this reads nothing, but it still
    /// counts for the waits, and may still write the stage.
    TILECAST_DEVICE void load_piece(OperandStage<Config> stage, int piece) const {
        if (piece < LoaderA::copies) {
            loader_a_.copy(stage.template tile<0>(), piece, k_tiles_.next(), k_tiles_.has_next());
        } else {
            loader_b_.copy(stage.template tile<1>(), piece - LoaderA::copies, k_tiles_.next(),
                           k_tiles_.has_next());
        }
    }

    TILECAST_DEVICE void end_pieces() {
        arch::end_copy_group();
        k_tiles_.advance();
    }

    /// Waits for all copies but the latest `KTiles` that have ended, and the `Pieces` since then.
    template <int KTiles, int Pieces = 0>
    static TILECAST_DEVICE void wait() {
        arch::wait_for_copies<KTiles, KTiles * pieces + Pieces>();
    }

private:
    LoaderA loader_a_;
    LoaderB loader_b_;
    KTileCursor k_tiles_;
};

}  // namespace tilecast
