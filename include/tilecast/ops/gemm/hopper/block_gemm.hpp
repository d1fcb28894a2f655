// The choice among Hopper's block GEMMs, and what the kernel and its pipeline expect of each:
//
//   registers                 what a lane holds throughout an output tile
//   queues_a_k_tile           whether multiply() returns before most of its K tile is done
//   run(b, rows, loop)        computes an output tile, whose first `rows` count, by calling `loop(k_tiles)`
//
// The loop calls `k_tiles.multiply(stage, scales, is_first, release)` for each K tile, and then
// `k_tiles.finish(release)`, as WarpgroupGemm describes. If there is a `k_tiles.promote()`, it calls that
// between two K tiles, and `k_tiles.start(stage, table, in_table, release)` in place of multiply().
#pragma once

#include <tilecast/ops/gemm/hopper/preshuffled_gemm.hpp>
#include <tilecast/ops/gemm/hopper/promoting_gemm.hpp>
#include <tilecast/ops/gemm/hopper/widening_gemm.hpp>

namespace tilecast {

/// For the types that wgmma takes and accumulates by itself.
template <class Config>
struct PlainGemm : WarpgroupGemm<Config> {
    using Base = WarpgroupGemm<Config>;
    static constexpr int registers = Base::lane_values;
    static constexpr bool queues_a_k_tile = true;

    TILECAST_DEVICE explicit PlainGemm(unsigned first_stage) : Base(first_stage) {}

    template <class Loop>
    TILECAST_DEVICE void run(const GemmOperand& /*b*/, int /*rows*/, Loop loop) {
        this->clear();
        loop(*this);
    }

    template <class Release>
    TILECAST_DEVICE void multiply(int stage, NoStageScales /*scales*/, bool is_first, Release release) {
        Base::multiply(stage, is_first, release);
    }
};

template <class Config>
using HopperGemm = Either<is_packed<typename Config::B>, WideningGemm<Config>,
                          Either<reads_preshuffled_b<Config>, PreshuffledGemm<Config>,
                                 Either<is_float8<typename Config::A> || has_block_scales<Config>,
                                        PromotingGemm<Config>, PlainGemm<Config>>>>;

/// Replaces each accumulator x with the bits of the fp32 `function(x)`, even in a tile of integers.
template <class Gemm, class Function>
TILECAST_DEVICE void map_to_fp32(Gemm& gemm, Function function) {
    using Accumulator = typename Gemm::Accumulator;
    gemm.map([&](Accumulator x) { return bit_cast<Accumulator>(function(x)); });
}

}  // namespace tilecast
