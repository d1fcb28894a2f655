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
    static constexpr int resident = 4;  // whose loads together cover memory's latency

    static TILECAST_DEVICE void run(const Arguments& arguments) {
        if (arguments.out_type == OutputType::bf16) return combine<bf16>(arguments);
        if (arguments.out_type == OutputType::fp16) return combine<fp16>(arguments);
        combine<fp32>(arguments);
    }

private:
    /// Some of a token's slots, whose loads are issued together.
    template <int Count>
    struct Slots {
        int rows[Count], experts[Count];
        float weights[Count];

        /// Those past the token's last repeat its row, and have no expert.
        TILECAST_DEVICE Slots(const Arguments& arguments, int token, int first) {
            const int top_k = arguments.weights.columns;
            const auto slot = [&](int i)
                                  TILECAST_INLINE { return token * top_k + smaller(first + i, top_k - 1); };
            TILECAST_UNROLL
            for (int i = 0; i < Count; ++i) {
                rows[i] = arch::load_global<int32_t>(arguments.routes.rows + slot(i));
                const auto expert = arch::load_global<int32_t>(arguments.routes.experts + slot(i));
                experts[i] = first + i < top_k ? expert : Routes::no_expert;
            }
            const auto load = [&]<class T>() TILECAST_INLINE {
                TILECAST_UNROLL
                for (int i = 0; i < Count; ++i) {
                    const unsigned bits =
                        arch::load_global<BitsOf<T>>(arguments.weights.data + slot(i) * sizeof(T));
                    weights[i] = value_in<T>(Words<1>{bits}, 0);
                }
            };
            if (arguments.weights_type == OutputType::fp32) {
                load.template operator()<fp32>();
            } else {
                arguments.weights_type == OutputType::bf16 ? load.template operator()<bf16>()
                                                           : load.template operator()<fp16>();
            }
        }

        /// `value(i, j)` is column j of slot i. A slot without an expert has a row too, which holds any
        /// value.
        template <class Totals, class Value>
        TILECAST_DEVICE void add(Totals& totals, Value value) const {
            constexpr int columns = sizeof(Totals) / sizeof(float);
            TILECAST_UNROLL
            for (int at = 0; at < Count * columns; ++at) {
                const int i = at / columns, j = at % columns;
                if (experts[i] != Routes::no_expert)
                    totals[j] = arch::multiply_add(weights[i], value(i, j), totals[j]);
            }
        }
    };

    using Run = Floats<vector_accumulators>;

    template <class C>
    static TILECAST_DEVICE void combine(const Arguments& arguments) {
        constexpr int in_flight = 8;
        if (TILECAST_RARELY(arguments.partials.parts > 1)) {
            constexpr int few = in_flight / 2;
            return sum<C, Arguments::thread_columns(true, sizeof(C)), few>(
                arguments, [&](const Slots<few>& slots, int column, Run& totals) TILECAST_INLINE {
                    Run values[few];
                    finish_parts<C>(arguments, slots, column, values);
                    slots.add(totals, [&](int i, int j) TILECAST_INLINE { return values[i][j]; });
                });
        }
        sum<C, Arguments::thread_columns(false, sizeof(C)), in_flight>(
            arguments, [&](const Slots<in_flight>& slots, int column, auto& totals) TILECAST_INLINE {
                Words<4> words[in_flight];
                TILECAST_UNROLL
                for (int i = 0; i < in_flight; ++i)
                    words[i] =
                        arch::load_global<Words<4>>(arguments.c.at(slots.rows[i], 0) + column * sizeof(C));
                slots.add(totals, [&](int i, int j) TILECAST_INLINE { return value_in<C>(words[i], j); });
            });
    }

    /// Calls `add(slots, column, totals)` for each `InFlight` of the token's slots.
    template <class C, int Columns, int InFlight, class Add>
    static TILECAST_DEVICE void sum(const Arguments& arguments, Add add) {
        const auto token = static_cast<int>(arguments.token_blocks.quotient(arch::block_id()));
        const unsigned column =
            (arguments.token_blocks.remainder(arch::block_id()) * threads + arch::thread_id()) * Columns;
        if (!arguments.is_settled) arch::grid_dependency_wait();
        if (column >= static_cast<unsigned>(arguments.out.columns)) return;
        Floats<Columns> totals{};
        TILECAST_NO_UNROLL
        for (int first = 0; first < arguments.weights.columns; first += InFlight) {
            const Slots<InFlight> slots(arguments, token, first);
            arch::grid_dependency_wait();
            add(slots, column, totals);
        }
        store_run<C>(arguments.out, 0, token, column, totals);
    }

    /// Does what split-K's own second kernel would, but for the rounding.
    template <class C, int Count>
    static TILECAST_DEVICE void finish_parts(const Arguments& arguments, const Slots<Count>& slots,
                                             int column, Run (&values)[Count]) {
        arguments.integer_partials ? add_parts<int32>(arguments.partials, slots, column, values)
                                   : add_parts<fp32>(arguments.partials, slots, column, values);
        if (arguments.fusion.level == FusionLevel::none) return;
        for_each_known<Count>([&](int i) TILECAST_INLINE {
            const int expert = larger(slots.experts[i], 0);
            values[i] = FusedOutput<C, NoFunctor>(arguments.c, arguments.fusion, expert,
                                                  common_factor(arguments.fusion, expert))
                            .template linear<vector_accumulators>(slots.rows[i], column, values[i], false);
        });
    }

    template <class Accumulator, int Count>
    static TILECAST_DEVICE void add_parts(const Partials& partials, const Slots<Count>& slots, int column,
                                          Run (&values)[Count]) {
        using Accumulators = Vector<Accumulator, vector_accumulators>;
        Accumulators sums[Count] = {};
        for (int part = 0; part < partials.parts; ++part) {
            TILECAST_UNROLL
            for (int i = 0; i < Count; ++i)
                add_to(sums[i], arch::load_global<Accumulators>(partials.at(part, 0, slots.rows[i], column)));
        }
        TILECAST_UNROLL
        for (int i = 0; i < Count; ++i) {
            TILECAST_UNROLL
            for (int j = 0; j < vector_accumulators; ++j) values[i][j] = static_cast<float>(sums[i][j]);
        }
    }
};

}  // namespace tilecast
