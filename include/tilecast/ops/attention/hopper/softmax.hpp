// An online softmax that keeps a row's old maximum until a logit exceeds it by far. Most tiles then need no
// maximum, no exchange between lanes and no rescaling of the output.
#pragma once

#include <tilecast/ops/attention/softmax.hpp>

namespace tilecast {

/// A weight may be 2 to this power times that of its row's maximum. With the headroom, it stays in fp16's
/// range.
inline constexpr int softmax_slack = 8;

/// The whole warp calls each function.
template <class Scores, int Headroom = has_fp16_weights<Scores> ? 15 - softmax_slack : 0>
class LazySoftmax : public SoftmaxRows<Scores, Headroom> {
    using Rows = typename Scores::Rows;
    using Base = SoftmaxRows<Scores, Headroom>;
    using Base::scale_, Base::maxima_, Base::sums_;

    /// Up to this exponent, rounding a maximum's costs a weight less than 2^-15 of its value.
    static constexpr float moderate_exponent = 1024;

public:
    TILECAST_DEVICE LazySoftmax(int first_row, float scale)
        : Base(first_row, scale), limits_(first_row, -1), offsets_(first_row, 0) {}

    /// Whether these scores need renew(), as a work's first always do.
    ///
    /// Floats that are not negative compare as their bits do, and integers have a maximum of three. A
    /// negative limit always counts as exceeded.
    TILECAST_DEVICE bool is_outgrown(const Scores& scores) const {
        bool exceeds = false;
        TILECAST_UNROLL
        for (int at = 0; at < Rows::size; ++at) {
            int largest[2] = {};
            scores.for_each_run(at, [&](Floats<2> pair, int further) TILECAST_INLINE {
                int& own = largest[further / 8 % 2];
                own = arch::largest_of_three(own, bit_cast<int>(pair[0]), bit_cast<int>(pair[1]));
            });
            exceeds |= larger(largest[0], largest[1]) > bit_cast<int>(limits_.values[at]);
        }
        return arch::in_any_lane(exceeds);
    }

    /// Brings the maxima up to date, and rescales the `output` of earlier tiles if there is one.
    template <class... Output>
    TILECAST_DEVICE void renew(Scores& scores, Output&... output) {
        const Rows before = maxima_;
        scores.reduce_rows(maxima_, [](float x, float y) TILECAST_INLINE { return arch::maximum(x, y); });
        const float factor = scale_ * log2_e;
        TILECAST_UNROLL
        for (int at = 0; at < Rows::size; ++at) {
            const float maximum = maxima_.values[at], exponent = maximum * factor;
            const float decay = arch::exp2((before.values[at] - maximum) * factor);
            sums_.values[at] *= decay;
            (output.map_row(at, [&](float x, int) TILECAST_INLINE { return x * decay; }), ...);
            offsets_.values[at] = Headroom - exponent;
            limits_.values[at] = arch::multiply_add(arch::reciprocal(factor), softmax_slack, maximum);
            if (TILECAST_RARELY(!(arch::maximum(exponent, -exponent) < moderate_exponent))) {
                // The difference must come first, in this tile and in the next.
                scores.map_row(at, [&](float score, int) TILECAST_INLINE { return score - maximum; });
                offsets_.values[at] = Headroom;
                limits_.values[at] = -1;
            }
        }
    }

    /// Turns the scores into weights.
    TILECAST_DEVICE void exponentiate(Scores& scores) {
        const float factor = scale_ * log2_e;
        scores.map_rows(offsets_, [&](float score, float offset) TILECAST_INLINE {
            return arch::exp2(arch::multiply_add(score, factor, offset));
        });
        TILECAST_UNROLL
        for (int at = 0; at < Rows::size; ++at) {
            scores.map_row(at, [&](float weight, int) TILECAST_INLINE {
                sums_.values[at] += weight;
                return weight;
            });
        }
    }

private:
    Rows limits_;   ///< the scores beyond which a row needs a new maximum
    Rows offsets_;  ///< of the exponents
};

}  // namespace tilecast
