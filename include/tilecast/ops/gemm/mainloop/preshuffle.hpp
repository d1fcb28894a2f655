// The `preshuffle` main loop. B goes from global memory to the operands' registers, which hold two K tiles:
// once a slice is multiplied, its registers are refilled for the K tile after the next. A alternates between
// two buffers in shared memory, so a K tile needs one barrier.
#pragma once

#include <tilecast/block/stage_copy.hpp>
#include <tilecast/core/unrolled.hpp>
#include <tilecast/ops/gemm/mainloop/choice.hpp>
#include <tilecast/ops/gemm/mainloop/preshuffled_loader.hpp>

namespace tilecast {

template <class Config>
class PreshufflePipeline {
    using Base = BlockGemm<Config>;
    using LoaderB = PreshuffledLoader<Config>;

public:
    static_assert(Config::stages == 2);
    using TileA = typename SwizzledTile<Config, typename Config::A, Config::block_tile.m,
                                        vectors_of_a<Config>, false>::Type;
    static constexpr int shared_bytes = 2 * TileA::bytes;

    /// Adds the product of the Work's K tiles to the accumulators. On return, no warp uses shared memory any
    /// more.
    template <class Gemm>
    static TILECAST_DEVICE void run(Gemm& gemm, const SourceOfA<Config>& a, const GemmOperand& b,
                                    const Work& work, unsigned shared) {
        const TileA even{shared}, odd{shared + TileA::bytes};
        PreshufflePipeline loop(gemm, a, b, work);
        loop.start(even);
        gemm.prefetch();
        gemm.pin_accumulators();
        TILECAST_NO_UNROLL
        for (int pair = 0; pair < work.k_tiles / 2; ++pair) {
            loop.iterate(gemm, 0, even, odd);
            loop.iterate(gemm, 1, odd, even);
        }
        gemm.pin_accumulators();
        if (work.k_tiles % 2 != 0) loop.finish(gemm, even);
        gemm.pin_accumulators();
    }

private:
    using LoaderA =
        typename LoaderChoice<Config, SourceOfA<Config>, typename Config::A, TileA, Config::a_major>::Type;

    TILECAST_DEVICE PreshufflePipeline(const Base& gemm, const SourceOfA<Config>& a, const GemmOperand& b,
                                       const Work& work)
        : loader_a_(a, work.row), loader_b_(b, work.column, gemm), k_tiles_(work) {}

    /// A's loader takes the last K tile first, and B follows it.
    TILECAST_DEVICE void start(TileA tile) {
        loader_a_.load_edge(a_, k_tiles_.last());
        loader_b_.load(b_[0], k_tiles_.last(), true);
        loader_a_.store_edge(a_, tile, k_tiles_.last());
        arch::keep_order();
        load_whole(loader_a_, a_, k_tiles_.next(), k_tiles_.has_next());
        loader_b_.load(b_[1], k_tiles_.next(), k_tiles_.has_next());
        arch::keep_order();
        arch::barrier();  // the first K tile of A is written
    }

    /// After the last K tile, `other` holds any values, which nothing multiplies.
    template <class Gemm>
    TILECAST_DEVICE void iterate(Gemm& gemm, int slot, TileA tile, TileA other) {
        k_tiles_.advance();
        store_whole(a_, other);
        load_whole(loader_a_, a_, k_tiles_.next(), k_tiles_.has_next());
        arch::keep_order();
        multiply(gemm, slot, tile, [&](int index) TILECAST_INLINE {
            // A load that began before the MMAs would need other registers, and a wait to copy them.
            gemm.pin_accumulators();
            arch::keep_order();
            loader_b_.load(b_[slot], index, k_tiles_.next(), k_tiles_.has_next());
        });
        gemm.end_k_tile();
        arch::keep_order();
        arch::barrier();  // this K tile of A is read, and the next is written
    }

    /// The last of an odd count of K tiles.
    template <class Gemm>
    TILECAST_DEVICE void finish(Gemm& gemm, TileA tile) {
        multiply(gemm, 0, tile, [](int /*index*/) TILECAST_INLINE {});
        gemm.end_k_tile();
        arch::barrier();  // the last K tile of A is read
    }

    /// A K tile, with a call of `after(index)` for each of its slices.
    template <class Gemm, class After>
    TILECAST_DEVICE void multiply(Gemm& gemm, int slot, TileA tile, After after) {
        typename Base::Slice slices[2];
        read_a(gemm, tile, 0, slices[0]);
        for_each_known<Base::slices>([&](int index) TILECAST_INLINE {
            if (index + 1 < Base::slices) read_a(gemm, tile, index + 1, slices[(index + 1) % 2]);
            b_[slot].copy_slice(index, slices[index % 2]);
            multiply_slice(gemm, slices[index % 2], index);
            after(index);
        });
    }

    static TILECAST_DEVICE void read_a(const Base& gemm, TileA tile, int index, typename Base::Slice& slice) {
        const int k = gemm.k_warp * Base::warp_depth;
        TILECAST_UNROLL
        for (int i = 0; i < Base::down; ++i) {
            const int rows = i * Base::Instruction::shape.m;
            if constexpr (LoaderB::run_words == 1) {
                slice.a[i].read(tile, gemm.first_row, rows, k + index * Base::slice_depth);
            } else {
                slice.a[i].template read_in_runs<LoaderB::run_words>(tile, gemm.first_row, rows, k, index);
            }
        }
    }

    LoaderA loader_a_;
    LoaderB loader_b_;
    typename LoaderA::Registers a_;
    typename LoaderB::Registers b_[2]{};  ///< or GCC takes some for uninitialised
    KTileCursor k_tiles_;
};

}  // namespace tilecast
