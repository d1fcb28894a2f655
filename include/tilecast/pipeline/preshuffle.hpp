// The `preshuffle` K loop. B goes from global memory to the operands' registers, which hold two steps: once a
// slice is multiplied, its registers are refilled for the step after the next. A alternates between two
// buffers in shared memory, so a step needs one barrier.
#pragma once

#include <tilecast/block/preshuffled_reader.hpp>
#include <tilecast/block/stage_copy.hpp>
#include <tilecast/core/unrolled.hpp>

namespace tilecast {

template <class Config>
class PreshufflePipeline {
    using Gemm = BlockGemm<Config>;
    using TileA = typename Stage<Config>::TileA;
    using ReaderA = typename Readers<Config>::A;
    using ReaderB = PreshuffledReader<Config>;

public:
    static_assert(Config::stages == 2);
    static constexpr int shared_bytes = 2 * TileA::bytes;

    /// Adds the work's steps to the sums. On return, no warp uses shared memory any more.
    static TILECAST_DEVICE void run(Gemm& gemm, const Input& a, const Input& b, const Work& work,
                                    unsigned shared) {
        const TileA even{shared}, odd{shared + TileA::bytes};
        PreshufflePipeline loop(gemm, a, b, work);
        loop.start(even);
        gemm.load_scales();
        gemm.pin_sums();
        TILECAST_NO_UNROLL
        for (int pair = 0; pair < work.steps / 2; ++pair) {
            loop.step(gemm, 0, even, odd);
            loop.step(gemm, 1, odd, even);
        }
        gemm.pin_sums();
        if (work.steps % 2 != 0) loop.finish(gemm, even);
        gemm.pin_sums();
    }

private:
    TILECAST_DEVICE PreshufflePipeline(const Gemm& gemm, const Input& a, const Input& b, const Work& work)
        : reader_a_(a, work.row), reader_b_(b, work.column, gemm), steps_(work) {}

    /// A's reader takes the last step first, and B follows it.
    TILECAST_DEVICE void start(TileA tile) {
        reader_a_.read_edge(a_, steps_.last());
        reader_b_.read(b_[0], steps_.last(), true);
        reader_a_.store_edge(a_, tile, steps_.last());
        arch::keep_order();
        read_whole(reader_a_, a_, steps_.next(), steps_.has_next());
        reader_b_.read(b_[1], steps_.next(), steps_.has_next());
        arch::keep_order();
        arch::barrier();  // the first step of A is written
    }

    /// After the last step, `other` holds any values, which nothing multiplies.
    TILECAST_DEVICE void step(Gemm& gemm, int slot, TileA tile, TileA other) {
        steps_.advance();
        store_whole(a_, other);
        read_whole(reader_a_, a_, steps_.next(), steps_.has_next());
        arch::keep_order();
        multiply(gemm, slot, tile, [&](int index) TILECAST_INLINE {
            // A load that began before the multiplies would need other registers, and a wait to copy them.
            gemm.pin_sums();
            arch::keep_order();
            reader_b_.read(b_[slot], index, steps_.next(), steps_.has_next());
        });
        gemm.end_step();
        arch::keep_order();
        arch::barrier();  // this step of A is read, and the next is written
    }

    /// The last of an odd count of steps.
    TILECAST_DEVICE void finish(Gemm& gemm, TileA tile) {
        multiply(gemm, 0, tile, [](int /*index*/) TILECAST_INLINE {});
        gemm.end_step();
        arch::barrier();  // the last step of A is read
    }

    /// A step, with a call of `after(index)` for each of its slices.
    template <class After>
    TILECAST_DEVICE void multiply(Gemm& gemm, int slot, TileA tile, After after) {
        typename Gemm::Slice slices[2];
        read_a(gemm, tile, 0, slices[0]);
        for_each_known<Gemm::slices>([&](int index) TILECAST_INLINE {
            if (index + 1 < Gemm::slices) read_a(gemm, tile, index + 1, slices[(index + 1) % 2]);
            b_[slot].copy_slice(index, slices[index % 2]);
            gemm.multiply(slices[index % 2]);
            after(index);
        });
    }

    static TILECAST_DEVICE void read_a(const Gemm& gemm, TileA tile, int index, typename Gemm::Slice& slice) {
        const int k = gemm.layer * Gemm::warp_depth;
        TILECAST_UNROLL
        for (int i = 0; i < Gemm::down; ++i) {
            const int rows = i * Gemm::Instruction::shape.m;
            if constexpr (ReaderB::run_words == 1) {
                slice.a[i].read(tile, gemm.first_row, rows, k + index * Gemm::slice_depth);
            } else {
                slice.a[i].template read_in_runs<ReaderB::run_words>(tile, gemm.first_row, rows, k, index);
            }
        }
    }

    ReaderA reader_a_;
    ReaderB reader_b_;
    typename ReaderA::Registers a_;
    typename ReaderB::Registers b_[2]{};  ///< or GCC takes some for uninitialised
    StepCursor steps_;
};

}  // namespace tilecast
