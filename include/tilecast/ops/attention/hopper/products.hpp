// A warpgroup's two products in Hopper's attention kernel. Each call only starts its wgmmas.
#pragma once

#include <tilecast/ops/attention/hopper/rings.hpp>

namespace tilecast {

template <class Config>
class AttentionProducts {
    using Rings = AttentionRings<Config>;
    using TileOfQ = typename Rings::TileOfQ;
    using TileOfK = typename Rings::TileOfK;
    using TileOfV = typename Rings::TileOfV;
    using First = typename Config::Instruction;
    using Second = arch::Wgmma<typename Rings::T, Config::value_size>;
    static constexpr int depth = First::shape.k;
    static constexpr int q_slices = Config::head_size / depth, key_slices = Config::tile_keys / depth;

public:
    using Scores = AccumulatorTile<First, 1, 1>;
    using Output = AccumulatorTile<Second, 1, 1>;

    Scores scores;
    Output output;

    /// `first_row` is the warp's.
    TILECAST_DEVICE AttentionProducts(Rings rings, int first_row)
        : scores{first_row, 0},
          output{first_row, 0},
          k_(First::template describe<TileOfK>(rings.k().stage(0).base)),
          v_(Second::template describe<TileOfV>(rings.v().stage(0).base)) {}

    /// With `holds_q`, nothing reads the tile after this.
    TILECAST_DEVICE void take_q(TileOfQ tile) {
        if constexpr (Config::holds_q) {
            const int lane = arch::fresh_lane_id();
            constexpr int panel_slices = TileOfQ::panel_width / depth;
            TILECAST_UNROLL
            for (int slice = 0; slice < q_slices; ++slice) {
                const typename TileOfQ::Panel panel{tile.base + slice / panel_slices * TileOfQ::panel_bytes};
                arch::load_matrices<false>(panel.at(scores.first_row + lane % 16,
                                                    (slice % panel_slices * 2 + lane / 16) * vector_bytes),
                                           q_.fragments[0][slice].values);
            }
        } else {
            const int group_row = scores.first_row / First::shape.m * First::shape.m;
            q_ = First::template describe<TileOfQ>(tile.base + TileOfQ::offset(group_row, 0));
        }
    }

    /// scores = Q * transpose(K)
    TILECAST_DEVICE void start_scores(int stage) {
        const uint64_t corner = First::advance(k_, stage * TileOfK::bytes);
        if constexpr (!Config::holds_q) q_ = First::unhoisted(q_);
        First::hold(scores.sums(0, 0));
        First::fence();
        TILECAST_UNROLL
        for (int slice = 0; slice < q_slices; ++slice) {
            const uint64_t keys = First::advance(corner, TileOfK::offset(0, slice * depth));
            if constexpr (Config::holds_q) {
                First::template multiply<Major::k>(scores.sums(0, 0), q_.fragments[0][slice], keys,
                                                   slice > 0);
            } else {
                First::template multiply<Major::k, Major::k>(
                    scores.sums(0, 0), First::advance(q_, TileOfQ::offset(0, slice * depth)), keys,
                    slice > 0);
            }
        }
        First::commit();
    }

    /// output = weights * V, plus the old output if it `accumulates`.
    TILECAST_DEVICE void start_output(int stage, bool accumulates) {
        const uint64_t corner = Second::advance(v_, stage * TileOfV::bytes);
        hold_output();
        Second::fence();
        TILECAST_UNROLL
        for (int slice = 0; slice < key_slices; ++slice) {
            Second::template multiply<Major::mn>(output.sums(0, 0), weights_.fragments[0][slice],
                                                 Second::advance(corner, TileOfV::offset(0, slice * depth)),
                                                 accumulates || slice > 0);
        }
        Second::commit();
    }

    /// The output's wgmmas were started after those of the scores, and go on.
    TILECAST_DEVICE void await_scores() {
        First::template wait<1>();
        First::hold(scores.sums(0, 0));
    }

    TILECAST_DEVICE void await_output() {
        Second::template wait<0>();
        hold_output();
    }

    /// The scores have become weights, and the output's wgmmas have ended. The softmax's sum carries a NaN to
    /// the output, so the weights need not.
    TILECAST_DEVICE void round_weights() { weights_ = scores.template as_operand<Second, false>(); }

private:
    TILECAST_DEVICE void hold_output() {
        Second::hold(output.sums(0, 0));
        TILECAST_UNROLL
        for (int slice = 0; slice < key_slices; ++slice) Second::hold(weights_.fragments[0][slice]);
    }

    uint64_t k_, v_;  ///< the first stages' descriptors
    Either<Config::holds_q, RegisterOperand<First, 1, q_slices>, uint64_t> q_ = {};
    RegisterOperand<Second, 1, key_slices> weights_ = {};
};

}  // namespace tilecast
