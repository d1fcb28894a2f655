// Adds split-K's partial sums in a fixed order, and rounds them into C. With no parts the accumulators are
// zeros.
#pragma once

#include <tilecast/ops/gemm/epilogue/fused.hpp>
#include <tilecast/ops/gemm/helpers/arguments.hpp>

namespace tilecast {

/// A team of threads serves each run of C, so that a small C with many parts still fills the GPU. Member i
/// adds parts i, i + team, ..., and the first member adds the members' sums in turn.
///
/// Only the `General` one takes a batch, or a Fusion beyond the level `scalar`. The other has few registers.
template <bool General, class Functor>
struct ReduceKernelOf {
    using Arguments = ReduceArguments;
    static constexpr int threads = Arguments::threads;
    static constexpr int shared_bytes = Arguments::shared_bytes;

    static TILECAST_DEVICE void run(const Arguments& arguments) {
        const unsigned shared = arch::allocate_shared<shared_bytes>();
        if (arguments.integer_accumulators) {
            reduce<int32>(arguments, shared);
        } else {
            reduce<fp32>(arguments, shared);
        }
    }

private:
    template <class Accumulator>
    static TILECAST_DEVICE void reduce(const Arguments& arguments, unsigned shared) {
        using Accumulators = Vector<Accumulator, vector_accumulators>;
        const Partials& partials = arguments.partials;
        const int teams = threads / arguments.team, member = arch::thread_id() / teams;
        const int64_t run = int64_t{arch::block_id()} * teams + arch::thread_id() % teams;
        const int row_runs = partials.stride / vector_accumulators;
        const auto row = static_cast<int>(run / row_runs);
        const int column = static_cast<int>(run % row_runs) * vector_accumulators;
        const bool inside = run < int64_t{partials.rows} * row_runs && column < arguments.columns;

        const uint32_t* const first = partials.at(0, 0, row, column);
        const int64_t part_stride = int64_t{partials.rows} * partials.stride;

        Accumulators accumulators{};
        float factor = 1;
        if (inside) {
            arch::grid_dependency_wait();  // under the condition, so that all above is done by then
            if constexpr (!General) factor = common_factor(arguments.fusion, 0);
            add_each(accumulators, member, arguments.team, partials.parts, [&](int part) TILECAST_INLINE {
                return arch::load_global<Accumulators>(first + part * part_stride);
            });
        }
        const unsigned slot = shared + arch::thread_id() * sizeof(Accumulators);
        arch::store_shared(slot, accumulators);
        arch::barrier();  // every member's accumulators are written, and so every part is read
        if (!inside) return;

        if (member == 0) {
            add_each(accumulators, 1, 1, arguments.team, [&](int other) TILECAST_INLINE {
                return arch::load_shared<Accumulators>(slot + other * teams * sizeof(Accumulators));
            });
            if constexpr (General) {
                store_in_batch(arguments, row, column, accumulators);
            } else {
                store(arguments, 0, row, column, factor, accumulators);
            }
        }
        // The parts are spent. Writing them back to memory would slow whatever runs next.
        if (column % Partials::line_columns != 0) return;
        TILECAST_NO_UNROLL
        for (int part = member; part < partials.parts; part += arguments.team)
            arch::discard_line(first + part * part_stride);
    }

    /// `row` is the workspace's.
    template <class Accumulators>
    static TILECAST_DEVICE void store_in_batch(const Arguments& arguments, int row, int column,
                                               const Accumulators& accumulators) {
        int batch = 0;
        if (arguments.batch.shares_rows()) {
            for (int left = row;; ++batch) {
                if (batch == arguments.batch.count) return;
                left -= larger(0, arch::load_global<int>(arguments.batch.group_rows + batch));
                if (left < 0) break;
            }
        } else if (arguments.batch.count > 1) {
            batch = row / arguments.partials.batch_rows;
            row -= batch * arguments.partials.batch_rows;
        }
        if (arguments.batch.is_masked && row >= arch::load_global<int>(arguments.batch.group_rows + batch))
            return;
        store(arguments, batch, row, column, common_factor(arguments.fusion, batch), accumulators);
    }

    template <class Accumulators>
    static TILECAST_DEVICE void store(const Arguments& arguments, int batch, int row, int column,
                                      float factor, const Accumulators& accumulators) {
        const auto as = [&]<class C>() TILECAST_INLINE {
            if constexpr (General) {
                if (arguments.fusion.level > FusionLevel::scalar)
                    return FusedOutput<C, Functor>(arguments.c, arguments.fusion, batch, factor)
                        .store(row, column, accumulators);
            }
            store_run<C>(arguments.c, batch, row, column, times<C>(arguments.fusion, factor, accumulators));
        };
        if (arguments.c_type == OutputType::bf16) return as.template operator()<bf16>();
        if (arguments.c_type == OutputType::fp16) return as.template operator()<fp16>();
        if constexpr (same_type<Accumulators, Vector<int32, vector_accumulators>>) {
            if (arguments.c_type == OutputType::int32)
                return store_run<int32>(arguments.c, batch, row, column, accumulators);
        }
        as.template operator()<fp32>();
    }

    /// Adds `load(first)`, `load(first + K tile)` and so on before `end`, with several loads in flight.
    template <class Accumulators, class Load>
    static TILECAST_DEVICE void add_each(Accumulators& accumulators, int first, int k_tile, int end,
                                         Load load) {
        constexpr int in_flight = ReduceArguments::parts_in_flight;
        TILECAST_NO_UNROLL
        for (; first < end; first += in_flight * k_tile) {
            Accumulators loaded[in_flight] = {};
            TILECAST_UNROLL
            for (int i = 0; i < in_flight; ++i) {
                if (first + i * k_tile < end) loaded[i] = load(first + i * k_tile);
            }
            TILECAST_UNROLL
            for (const Accumulators& more : loaded) add_to(accumulators, more);
        }
    }
};

using ReduceKernel = ReduceKernelOf<false, NoFunctor>;
template <class Functor>
using FusedReduceKernel = ReduceKernelOf<true, Functor>;

}  // namespace tilecast
