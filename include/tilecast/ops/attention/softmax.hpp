// The online softmax, which takes a row's logits a tile at a time.
#pragma once

#include <tilecast/ops/attention/arguments.hpp>
#include <tilecast/tile/accumulator_tile.hpp>

namespace tilecast {

/// The maximum of a row that has seen no key. It is finite, so that no difference of maxima is NaN.
inline constexpr float no_maximum = -3.40282347e38F;

TILECAST_DEVICE float natural_exp(float x) { return arch::exp2(x * log2_e); }

/// A warp's maxima and sums. `Scores` is its AccumulatorTile.
///
/// The weights are 2 to the power `Headroom` times too large. That keeps small ones clear of fp16's
/// subnormals, which lose bits, and which gfx90a's MMAs take for zero.
template <class Scores, int Headroom>
class SoftmaxRows {
public:
    static constexpr float unit = 1.0F / (1 << Headroom);  ///< what undoes the headroom

    /// A logit is a score times the positive `scale`.
    TILECAST_DEVICE SoftmaxRows(int first_row, float scale)
        : scale_(scale), maxima_(first_row, no_maximum), sums_(first_row, 0) {}

    /// After the last tile, by the whole warp. Until then each lane sums only its own columns.
    TILECAST_DEVICE void finish() {
        sums_.combine_lanes([](float x, float y) TILECAST_INLINE { return x + y; });
    }

    /// `at` is as in AccumulatorTile::map_row. A NaN among the row's scores makes the sum NaN.
    TILECAST_DEVICE SoftmaxTotal total(int at) const {
        const float sum = sums_.values[at];
        return {sum == 0 ? no_maximum : maxima_.values[at] * scale_, sum * unit};
    }
    TILECAST_DEVICE int row(int at) const { return sums_.row(at); }

protected:
    float scale_;
    typename Scores::Rows maxima_, sums_;
};

template <class Scores>
inline constexpr bool has_fp16_weights = same_type<typename Scores::Instruction::Element, fp16>;

template <class Scores, int Headroom = has_fp16_weights<Scores> ? 12 : 0>
class OnlineSoftmax : public SoftmaxRows<Scores, Headroom> {
    using Rows = typename Scores::Rows;
    using Base = SoftmaxRows<Scores, Headroom>;
    using Base::scale_, Base::maxima_, Base::sums_;

public:
    using Base::Base;

    /// Turns the scores into weights, and rescales the `output` of earlier tiles to the new maxima.
    template <class Output>
    TILECAST_DEVICE void absorb(Scores& scores, Output& output) {
        const Rows before = maxima_;
        scores.reduce_rows(maxima_, [](float x, float y) TILECAST_INLINE { return arch::maximum(x, y); });
        const float factor = scale_ * log2_e;
        TILECAST_UNROLL
        for (int at = 0; at < Rows::size; ++at) {
            const float maximum = maxima_.values[at];
            float& sum = sums_.values[at];
            // After the first few tiles, most leave all of a warp's maxima as they are.
            if (maximum != before.values[at]) {
                const float decay = arch::exp2((before.values[at] - maximum) * factor);
                sum *= decay;
                output.map_row(at, [&](float x, int) TILECAST_INLINE { return x * decay; });
            }
            scores.map_row(at, [&](float score, int) TILECAST_INLINE {
                // The difference comes first. With large scores, the rounding error of maximum * factor
                // would overflow a weight.
                const float weight = arch::exp2(arch::multiply_add(score - maximum, factor, Headroom));
                sum += weight;
                return weight;
            });
        }
    }
};

}  // namespace tilecast
