// The end of a row: its sink, its normalisation, its log-sum-exp, and the stores.
#pragma once

#include <tilecast/ops/attention/logits.hpp>

namespace tilecast {

/// The factor that turns a row's sum of exp(logit - maximum) * value into its output, and its log-sum-exp.
struct RowEnding {
    float factor, lse;

    /// A sink is one more logit, which has no value.
    static TILECAST_DEVICE RowEnding of(SoftmaxTotal total, float sink) {
        const float maximum = arch::maximum(total.maximum, sink);
        const float decay = natural_exp(total.maximum - maximum);
        const float sum = arch::multiply_add(total.sum, decay, natural_exp(sink - maximum));
        return {total.sum == 0 ? 0 : decay * arch::reciprocal(sum),
                arch::multiply_add(arch::log2(sum), ln_2, maximum)};
    }
};

/// Where all of a row's keys have been seen, so that its sink counts once however they were split.
template <class T>
TILECAST_DEVICE float end_row(const AttentionArguments& arguments, QueryRow row, SoftmaxTotal total,
                              bool stores_lse) {
    float sink = minus_infinity;
    if (arguments.sinks.data != nullptr) {
        const char* const address = arguments.sinks.at(0, 0, row.head);
        sink = arguments.sinks_are_fp32 ? load_as_float<fp32>(address) : load_as_float<T>(address);
    }
    const RowEnding ending = RowEnding::of(total, sink);
    if (stores_lse && arguments.lse.data != nullptr)
        arch::store_global(arguments.lse.at(row.batch, row.token, row.head), ending.lse);
    return ending.factor;
}

/// Stores neighbouring elements of type T. With a factor of 0 they are zeros, even if a value that only other
/// rows see is NaN.
template <class T, int Count>
TILECAST_DEVICE void store_scaled(char* address, Floats<Count> run, float factor) {
    TILECAST_UNROLL
    for (int e = 0; e < Count; ++e) run[e] = factor == 0 ? 0 : run[e] * factor;
    if constexpr (same_type<T, fp32>) {
        arch::store_global(address, run);
    } else if constexpr (Count == 1) {
        arch::store_global(address, static_cast<uint16_t>(arch::pack<T>(run[0], 0)));
    } else {
        Words<Count / 2> words;
        TILECAST_UNROLL
        for (int w = 0; w < Count / 2; ++w) words[w] = arch::pack<T>(run[2 * w], run[2 * w + 1]);
        arch::store_global(address, words);
    }
}

template <class T, class Output>
TILECAST_DEVICE void store_row(const Output& output, int at, char* row, int columns, float factor) {
    char* const own = row + output.lane_column() * sizeof(T);
    const int left = columns - output.lane_column();
    output.for_each_run(at, [&](auto run, int further) TILECAST_INLINE {
        if (further < left) store_scaled<T, Output::Instruction::run>(own + further * sizeof(T), run, factor);
    });
}

/// With several splits, a row's part goes to the workspace. `at` is as in AccumulatorTile::map_row.
template <class Output, class Softmax>
TILECAST_DEVICE void store_part(const AttentionArguments& arguments, QueryRow row, int split,
                                const Output& output, const Softmax& softmax, int at) {
    const SoftmaxTotal total = softmax.total(at);
    const unsigned index =
        (row.batch * arguments.batch_tokens.value + row.token) * arguments.heads.value + row.head;
    const int64_t part = int64_t{index} * arguments.splits.value + split;
    if (output.lane_column() == 0)
        arch::store_global(arguments.totals + part, Floats<2>{total.maximum, total.sum});
    store_row<fp32>(output, at, reinterpret_cast<char*>(arguments.partials + part * arguments.value_size),
                    arguments.value_size, total.sum == 0 ? 0 : Softmax::unit);
}

/// Stores a warp's AccumulatorTile of the output, or its part of that.
template <class Output, class Softmax>
TILECAST_DEVICE void store_attention(const AttentionArguments& arguments, const QueryTile& queries,
                                     const Output& output, const Softmax& softmax) {
    using T = typename Output::Instruction::Element;
    TILECAST_UNROLL
    for (int at = 0; at < Output::Rows::size; ++at) {
        if (softmax.row(at) >= queries.rows) continue;
        const QueryRow row = queries.row(arguments, softmax.row(at));
        if (arguments.splits.value == 1) {
            const float factor = end_row<T>(arguments, row, softmax.total(at), output.lane_column() == 0);
            store_row<T>(output, at, arguments.out.at(row.batch, row.token, row.head), arguments.value_size,
                         factor * Softmax::unit);
        } else {
            store_part(arguments, row, queries.split, output, softmax, at);
        }
    }
}

}  // namespace tilecast
