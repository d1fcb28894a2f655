// Adds split-K's partial sums in a fixed order, and rounds them into C. With no parts it stores zeros.
#pragma once

#include <tilecast/epilogue/output.hpp>

namespace tilecast {

/// A team of threads serves each run of C, so that a small C with many parts still fills the GPU. Member i
/// adds parts i, i + team, ..., and the first member adds the members' sums in turn.
struct ReduceKernel {
    using Arguments = ReduceArguments;
    static constexpr int threads = Arguments::threads;
    static constexpr int shared_bytes = Arguments::shared_bytes;

    static TILECAST_DEVICE void run(const Arguments& arguments) {
        const unsigned shared = arch::allocate_shared<shared_bytes>();
        if (arguments.integer_sums) {
            reduce<int32>(arguments, shared);
        } else {
            reduce<fp32>(arguments, shared);
        }
    }

private:
    template <class Sum>
    static TILECAST_DEVICE void reduce(const Arguments& arguments, unsigned shared) {
        using Sums = Vector<Sum, sum_columns>;
        const Partials& partials = arguments.partials;
        const int teams = threads / arguments.team, member = arch::thread_id() / teams;
        const int64_t run = int64_t{arch::block_id()} * teams + arch::thread_id() % teams;
        const int row_runs = partials.stride / sum_columns;
        const auto row = static_cast<int>(run / row_runs);
        const int column = static_cast<int>(run % row_runs) * sum_columns;
        const bool inside = arguments.c.contains(row, column);

        Sums sums{};
        if (inside) {
            arch::follow_previous_kernel();  // under the condition, so that all above is done by then
            sums = add_parts<Sums>(partials, member, arguments.team, row, column);
        }
        const unsigned slot = shared + arch::thread_id() * sizeof(Sums);
        arch::store_shared(slot, sums);
        arch::barrier();  // every member's sums are written, and so every part is read
        if (!inside) return;

        if (member == 0) {
            for (int other = 1; other < arguments.team; ++other) {
                add_to(sums, arch::load_shared<Sums>(slot + other * teams * sizeof(Sums)));
            }
            store(arguments, row, column, sums);
        }
        // The parts are spent. Writing them back to memory would slow whatever runs next.
        if (column % Partials::line_columns != 0) return;
        for (int part = member; part < partials.parts; part += arguments.team)
            arch::discard_line(partials.at(part, row, column));
    }

    template <class Sums>
    static TILECAST_DEVICE void store(const Arguments& arguments, int row, int column, const Sums& sums) {
        switch (arguments.c_type) {
            case OutputType::fp16:
                return store_run<fp16>(arguments.c, row, column, sums);
            case OutputType::bf16:
                return store_run<bf16>(arguments.c, row, column, sums);
            case OutputType::fp32:
                return store_run<fp32>(arguments.c, row, column, sums);
            case OutputType::int32:
                return store_run<int32>(arguments.c, row, column, sums);
        }
    }

    template <class Sums>
    static TILECAST_DEVICE Sums add_parts(const Partials& partials, int first, int step, int row,
                                          int column) {
        constexpr int in_flight = ReduceArguments::parts_in_flight;
        Sums sums{};
        for (; first < partials.parts; first += in_flight * step) {
            Sums loaded[in_flight] = {};
            TILECAST_UNROLL
            for (int i = 0; i < in_flight; ++i) {
                const int part = first + i * step;
                if (part < partials.parts)
                    loaded[i] = arch::load_global<Sums>(partials.at(part, row, column));
            }
            TILECAST_UNROLL
            for (const Sums& part : loaded) add_to(sums, part);
        }
        return sums;
    }
};

}  // namespace tilecast
