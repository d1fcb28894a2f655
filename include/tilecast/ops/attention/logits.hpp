// From scores to logits: the scale, the soft cap, ALiBi and the bias, in that order.
#pragma once

#include <tilecast/ops/attention/mask.hpp>
#include <tilecast/ops/attention/softmax.hpp>

namespace tilecast {

template <class T>
TILECAST_DEVICE float load_as_float(const char* address) {
    if constexpr (same_type<T, fp32>) {
        return arch::load_global<float>(address);
    } else {
        return arch::unpack<T>(arch::load_global<uint16_t>(address), false);
    }
}

/// Near 0 the exponential's form cancels, which a large cap would magnify, so the series takes over there.
TILECAST_DEVICE float hyperbolic_tangent(float x) {
    const float square = x * x;
    const float series = x * arch::multiply_add(square, arch::multiply_add(square, 2.0F / 15, -1.0F / 3), 1);
    const float closed = arch::multiply_add(arch::reciprocal(arch::exp2(x * (2 * log2_e)) + 1), -2, 1);
    return square < 1.0F / 64 ? series : closed;
}

/// `Scores` is a warp's AccumulatorTile.
template <class Scores>
class AttentionLogits {
    using Mask = AttentionMask<Scores>;
    /// A warpgroup has those of the weights that it has just multiplied.
    static constexpr bool has_spare_registers = Scores::Instruction::warps > 1;

public:
    TILECAST_DEVICE AttentionLogits(const AttentionArguments& arguments, const QueryTile& queries)
        : arguments_(arguments), queries_(queries), is_plain_(arguments.logits.is_plain) {}

    /// To the tile that starts at `first_key`.
    TILECAST_DEVICE void apply(Scores& scores, const Mask& mask, int first_key) const {
        if (is_plain_) return;
        // What these terms need is found again for each tile, so that it holds no registers in a plain loop.
        const AttentionArguments& arguments = arch::reread(arguments_);
        const LogitTerms& terms = arguments.logits;
        const float scale = terms.scale, cap = terms.softcap;
        scores.map([&](float x) TILECAST_INLINE { return settled(x * scale); });
        if (cap != 0) {
            const float inverse = arch::reciprocal(cap);
            scores.map([&](float x) TILECAST_INLINE {
                return settled(cap * hyperbolic_tangent(settled(x) * inverse));
            });
        }

        const typename Scores::Rows rows(scores.first_row, 0);
        const int lane_key = first_key + scores.lane_column();
        TILECAST_UNROLL
        for (int at = 0; at < Scores::Rows::size; ++at) {
            const QueryRow row = queries_.row(arguments, rows.row(at));
            if (terms.alibi_slopes.data != nullptr) {
                const float slope =
                    load_as_float<fp32>(terms.alibi_slopes.at(queries_.sequence, 0, row.head));
                add_alibi(scores, at, slope, lane_key - mask.position(at));
            }
            if (terms.bias.data == nullptr) continue;
            const char* const bias = terms.bias.at(row.batch, row.token, row.head);
            if (has_spare_registers && KeyRange{0, terms.bias_keys}.covers(first_key, Mask::tile_keys)) {
                terms.bias_is_fp32
                    ? add_inner_bias<fp32>(scores, at, bias, lane_key)
                    : add_inner_bias<typename Scores::Instruction::Element>(scores, at, bias, lane_key);
            } else {
                add_bias(scores, at, terms, bias, lane_key);
            }
        }
    }

private:
    /// Clang would otherwise take all scores through each step together, with a register for each meanwhile.
    static TILECAST_DEVICE float settled(float x) {
        arch::settle(x);
        return x;
    }

    static TILECAST_DEVICE void add_alibi(Scores& scores, int at, float slope, int lane_distance) {
        const auto first = static_cast<float>(lane_distance);
        scores.map_row(at, [&](float x, int further) TILECAST_INLINE {
            const float distance = first + static_cast<float>(further);
            return settled(arch::multiply_add(arch::maximum(distance, -distance), -slope, x));
        });
    }

    /// For a tile that lies within the row. Its loads share one address, and so can all be in flight
    /// together.
    template <class T>
    static TILECAST_DEVICE void add_inner_bias(Scores& scores, int at, const char* row, int lane_key) {
        const char* const own = row + int64_t{lane_key} * int{sizeof(T)};
        scores.map_row(at, [&](float x, int further)
                               TILECAST_INLINE { return x + load_as_float<T>(own + further * sizeof(T)); });
    }

    /// Keys past the end of the row repeat its last element.
    static TILECAST_DEVICE void add_bias(Scores& scores, int at, const LogitTerms& terms, const char* row,
                                         int lane_key) {
        using Instruction = typename Scores::Instruction;
        constexpr int values = Instruction::values, in_flight = 8;
        const unsigned last = terms.bias_keys - 1;
        const int i = at / Instruction::lane_rows;
        const auto is_in_row = [&](int index) TILECAST_INLINE {
            return Instruction::lane_row(index % values) == at % Instruction::lane_rows;
        };
        // A few loads at a time, or their addresses would take more registers than the scores.
        TILECAST_UNROLL
        for (int first = 0; first < Scores::across * values; first += in_flight) {
            arch::settle(lane_key);
            float bias[in_flight] = {};
            const auto load = [&](auto element) TILECAST_INLINE {
                TILECAST_UNROLL
                for (int index = first; index < first + in_flight; ++index) {
                    const int further =
                        index / values * Instruction::shape.n + Instruction::sum_column(0, index % values);
                    const unsigned key = smaller<unsigned>(lane_key + further, last);
                    if (is_in_row(index))
                        bias[index - first] =
                            load_as_float<decltype(element)>(row + key * unsigned{sizeof element});
                }
            };
            // With the scores inside this branch, clang would keep two copies of them.
            terms.bias_is_fp32 ? load(fp32{}) : load(typename Instruction::Element{});
            TILECAST_UNROLL
            for (int index = first; index < first + in_flight; ++index) {
                auto& sums = scores.sums(i, index / values);
                if (is_in_row(index))
                    sums[index % values] = settled(sums[index % values] + bias[index - first]);
            }
        }
    }

    const AttentionArguments& arguments_;
    QueryTile queries_;
    bool is_plain_;
};

}  // namespace tilecast
