// The scales that a block GEMM has loaded for the K tiles ahead.
#pragma once

#include <tilecast/block/block_gemm.hpp>
#include <tilecast/block/k_tile_cursor.hpp>

namespace tilecast {

/// It takes the K tiles in the loaders' order. Loads finish in order, so it loads scales as far ahead as they
/// load operands. Otherwise a wait for scales would also wait for all the operands in flight.
///
/// The `gemm` has `load(k_tile)`, which starts the loads of one K tile's `Scales`, and `take(scales)`.
template <class Config, class Scales>
class ScaleQueue {
public:
    TILECAST_DEVICE explicit ScaleQueue(const Work& work) : k_tiles_(work) {}

    template <class Gemm>
    TILECAST_DEVICE void start(const Gemm& gemm) {
        first_ = gemm.load(k_tiles_.last());
    }

    template <class Gemm>
    TILECAST_DEVICE void prefetch(Gemm& gemm, int slot) {
        if (slot == 0) gemm.take(first_);
        load_next(gemm, slot);
    }

    template <class Gemm>
    TILECAST_DEVICE void end_k_tile(Gemm& gemm, int slot) {
        gemm.take(loaded_[slot]);
        load_next(gemm, slot);
    }

private:
    template <class Gemm>
    TILECAST_DEVICE void load_next(const Gemm& gemm, int slot) {
        loaded_[slot] = gemm.load(k_tiles_.next());
        k_tiles_.advance();
    }

    KTileOrder k_tiles_;
    Scales first_, loaded_[prefetch_slots<Config>];
};

}  // namespace tilecast
