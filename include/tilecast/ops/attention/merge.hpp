// The kernel that merges the splits of the keys, in their order, so that every run gives the same bits.
#pragma once

#include <tilecast/ops/attention/output.hpp>

namespace tilecast {

struct MergeKernel {
    using Arguments = AttentionArguments;
    static constexpr int threads = Arguments::merge_threads, shared_bytes = 0;
    static constexpr int row_threads = threads / Arguments::merged_rows, thread_columns = 4;
    static constexpr int in_flight = Arguments::merged_splits;
    static_assert(row_threads * thread_columns == largest_head_size);

    static TILECAST_DEVICE void run(const Arguments& arguments) {
        arch::grid_dependency_wait();
        const int index = arch::block_id() * Arguments::merged_rows + arch::thread_id() / row_threads;
        const int column = arch::thread_id() % row_threads * thread_columns;
        if (index >= arguments.rows || column >= arguments.value_size) return;

        const int splits = static_cast<int>(arguments.splits.value);
        const SoftmaxTotal* const totals = arguments.totals + int64_t{index} * splits;
        const float* const partials =
            arguments.partials + int64_t{index} * splits * arguments.value_size + column;
        SoftmaxTotal total{no_maximum, 0};
        Floats<thread_columns> sums{};
        TILECAST_NO_UNROLL
        for (int first = 0; first < splits; first += in_flight) {
            Floats<2> own[in_flight];
            Floats<thread_columns> parts[in_flight];
            TILECAST_UNROLL
            for (int i = 0; i < in_flight; ++i) {
                own[i] = Floats<2>{no_maximum, 0};
                parts[i] = Floats<thread_columns>{};
                if (first + i >= splits) continue;
                own[i] = arch::load_global<Floats<2>>(totals + first + i);
                parts[i] =
                    arch::load_global<Floats<thread_columns>>(partials + (first + i) * arguments.value_size);
            }
            const float before = total.maximum;
            TILECAST_UNROLL
            for (const Floats<2>& each : own) total.maximum = arch::maximum(total.maximum, each[0]);
            const float earlier = natural_exp(before - total.maximum);
            total.sum *= earlier;
            TILECAST_UNROLL
            for (int e = 0; e < thread_columns; ++e) sums[e] *= earlier;
            TILECAST_UNROLL
            for (int i = 0; i < in_flight; ++i) {
                const float decay = natural_exp(own[i][0] - total.maximum);
                total.sum = arch::multiply_add(own[i][1], decay, total.sum);
                TILECAST_UNROLL
                for (int e = 0; e < thread_columns; ++e)
                    sums[e] = arch::multiply_add(parts[i][e], decay, sums[e]);
            }
        }
        if (arguments.is_bf16) {
            store<bf16>(arguments, index, column, total, sums);
        } else {
            store<fp16>(arguments, index, column, total, sums);
        }
    }

private:
    template <class T>
    static TILECAST_DEVICE void store(const Arguments& arguments, int index, int column, SoftmaxTotal total,
                                      Floats<thread_columns> sums) {
        const unsigned token = arguments.heads.quotient(index);
        const QueryRow row{static_cast<int>(arguments.batch_tokens.quotient(token)),
                           static_cast<int>(arguments.batch_tokens.remainder(token)),
                           static_cast<int>(arguments.heads.remainder(index))};
        store_scaled<T, thread_columns>(arguments.out.at(row.batch, row.token, row.head) + column * sizeof(T),
                                        sums, end_row<T>(arguments, row, total, column == 0));
    }
};

}  // namespace tilecast
