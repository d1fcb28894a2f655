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
    static_assert(shared_bytes == threads * sizeof(SumRun));

    static TILECAST_DEVICE void run(const Arguments& arguments) {
        const unsigned shared = arch::allocate_shared<shared_bytes>();
        const Partials& partials = arguments.partials;
        const int teams = threads / arguments.team, member = arch::thread_id() / teams;
        const int64_t run = int64_t{arch::block_id()} * teams + arch::thread_id() % teams;
        const int row_runs = partials.stride / store_columns;
        const auto row = static_cast<int>(run / row_runs);
        const int column = static_cast<int>(run % row_runs) * store_columns;
        const bool inside = row < arguments.c.rows;
        arch::follow_previous_kernel();

        SumRun sums = inside ? add_parts(partials, member, arguments.team, row, column) : SumRun{};
        if (arguments.team > 1) {
            const unsigned slot = shared + arch::thread_id() * sizeof(SumRun);
            arch::store_shared(slot, sums.low);
            arch::store_shared(slot + vector_bytes, sums.high);
            arch::barrier();  // every member's sums are written
            if (member != 0) return;
            for (int other = 1; other < arguments.team; ++other) {
                const unsigned theirs = slot + other * teams * sizeof(SumRun);
                sums.add({arch::load_shared<Floats<4>>(theirs),
                          arch::load_shared<Floats<4>>(theirs + vector_bytes)});
            }
        }
        if (inside) {
            store_run(arguments.c, row, column,
                      arguments.c_is_bf16 ? sums.rounded<bf16>() : sums.rounded<fp16>());
        }
    }

private:
    static TILECAST_DEVICE SumRun add_parts(const Partials& partials, int first, int step, int row,
                                            int column) {
        constexpr int in_flight = ReduceArguments::parts_in_flight;
        SumRun sums{};
        for (; first < partials.parts; first += in_flight * step) {
            SumRun loaded[in_flight] = {};
            TILECAST_UNROLL
            for (int i = 0; i < in_flight; ++i) {
                if (first + i * step >= partials.parts) continue;
                const float* const from = partials.at(first + i * step, row, column);
                loaded[i] = {arch::load_global<Floats<4>>(from), arch::load_global<Floats<4>>(from + 4)};
            }
            TILECAST_UNROLL
            for (const SumRun& part : loaded) sums.add(part);
        }
        return sums;
    }
};

}  // namespace tilecast
