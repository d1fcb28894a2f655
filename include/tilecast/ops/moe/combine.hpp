// Adds up each token's rows of the second GEMM, times their weights, in the order of the token's slots.
#pragma once

#include <tilecast/ops/gemm/epilogue/fused.hpp>
#include <tilecast/ops/moe/arguments.hpp>

namespace tilecast {

/// A thread takes one run of a token's columns.
struct CombineKernel {
    using Arguments = CombineArguments;
    static constexpr int threads = Arguments::threads;
    static constexpr int shared_bytes = Arguments::shared_bytes;

    static TILECAST_DEVICE void run(const Arguments& arguments) {
        const auto token = static_cast<int>(arguments.token_blocks.quotient(arch::block_id()));
        const int64_t run =
            int64_t{arguments.token_blocks.remainder(arch::block_id())} * threads + arch::thread_id();
        arch::grid_dependency_wait();
        if (run * count >= arguments.out.columns) return;
        const int column = static_cast<int>(run) * count;
        if (arguments.out_type == OutputType::bf16) return combine<bf16>(arguments, token, column);
        if (arguments.out_type == OutputType::fp16) return combine<fp16>(arguments, token, column);
        combine<fp32>(arguments, token, column);
    }

private:
    static constexpr int count = vector_accumulators;
    static constexpr int in_flight = 4;  ///< slots whose loads are issued together
    using Run = Floats<count>;

    template <class C>
    static TILECAST_DEVICE void combine(const Arguments& arguments, int token, int column) {
        const int top_k = arguments.weights.columns;
        Run totals{};
        TILECAST_NO_UNROLL
        for (int first = 0; first < top_k; first += in_flight) {
            Route routes[in_flight];
            int64_t slots[in_flight];
            TILECAST_UNROLL
            for (int i = 0; i < in_flight; ++i) {
                slots[i] = int64_t{token} * top_k + smaller(first + i, top_k - 1);
                routes[i] = bit_cast<Route>(arch::load_global<Words<2>>(arguments.routes + slots[i]));
            }
            float weights[in_flight];
            load_weights(arguments, slots, weights);
            // A slot without an expert has a row too, which holds any value.
            Run values[in_flight];
            arguments.partials.parts > 1 ? finish_parts<C>(arguments, routes, column, values)
                                         : load_rows<C>(arguments.c, routes, column, values);
            TILECAST_UNROLL
            for (int at = 0; at < in_flight * count; ++at) {
                const int i = at / count, j = at % count;
                if (first + i < top_k && routes[i].expert != Route::no_expert)
                    totals[j] = arch::multiply_add(weights[i], values[i][j], totals[j]);
            }
        }
        store_run<C>(arguments.out, 0, token, column, totals);
    }

    static TILECAST_DEVICE void load_weights(const Arguments& arguments, const int64_t (&slots)[in_flight],
                                             float (&weights)[in_flight]) {
        const auto load = [&]<class T>() TILECAST_INLINE {
            TILECAST_UNROLL
            for (int i = 0; i < in_flight; ++i) {
                const unsigned bits =
                    arch::load_global<BitsOf<T>>(arguments.weights.data + slots[i] * sizeof(T));
                weights[i] = value_in<T>(Words<1>{bits}, 0);
            }
        };
        if (arguments.weights_type == OutputType::bf16) return load.template operator()<bf16>();
        if (arguments.weights_type == OutputType::fp16) return load.template operator()<fp16>();
        load.template operator()<fp32>();
    }

    template <class C>
    static TILECAST_DEVICE void load_rows(const Matrix& c, const Route (&routes)[in_flight], int column,
                                          Run (&values)[in_flight]) {
        TILECAST_UNROLL
        for (int i = 0; i < in_flight; ++i) {
            const auto words = arch::load_global<Words<count * sizeof(C) / 4>>(c.at(routes[i].row, column));
            TILECAST_UNROLL
            for (int j = 0; j < count; ++j) values[i][j] = value_in<C>(words, j);
        }
    }

    /// Does what split-K's own second kernel would, but for the rounding.
    template <class C>
    static TILECAST_DEVICE void finish_parts(const Arguments& arguments, const Route (&routes)[in_flight],
                                             int column, Run (&values)[in_flight]) {
        arguments.integer_partials ? add_parts<int32>(arguments.partials, routes, column, values)
                                   : add_parts<fp32>(arguments.partials, routes, column, values);
        if (arguments.fusion.level == FusionLevel::none) return;
        for_each_known<in_flight>([&](int i) TILECAST_INLINE {
            const int expert = larger(routes[i].expert, 0);
            values[i] = FusedOutput<C, NoFunctor>(arguments.c, arguments.fusion, expert,
                                                  common_factor(arguments.fusion, expert))
                            .template linear<count>(routes[i].row, column, values[i], false);
        });
    }

    template <class Accumulator>
    static TILECAST_DEVICE void add_parts(const Partials& partials, const Route (&routes)[in_flight],
                                          int column, Run (&values)[in_flight]) {
        using Accumulators = Vector<Accumulator, count>;
        Accumulators sums[in_flight] = {};
        for (int part = 0; part < partials.parts; ++part) {
            TILECAST_UNROLL
            for (int i = 0; i < in_flight; ++i)
                add_to(sums[i], arch::load_global<Accumulators>(partials.at(part, 0, routes[i].row, column)));
        }
        TILECAST_UNROLL
        for (int i = 0; i < in_flight; ++i) {
            TILECAST_UNROLL
            for (int j = 0; j < count; ++j) values[i][j] = static_cast<float>(sums[i][j]);
        }
    }
};

}  // namespace tilecast
