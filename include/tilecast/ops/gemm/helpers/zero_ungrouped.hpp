// Zeroes the rows of a grouped GEMM's C that no group takes. Only the device knows which those are.
#pragma once

#include <tilecast/arch/arch.hpp>
#include <tilecast/ops/gemm/helpers/arguments.hpp>

namespace tilecast {

struct ZeroUngroupedKernel {
    using Arguments = UngroupedArguments;
    static constexpr int threads = Arguments::threads;
    static constexpr int shared_bytes = Arguments::shared_bytes;

    static TILECAST_DEVICE void run(const Arguments& arguments) {
        arch::grid_dependency_wait();
        const Batch& batch = arguments.batch;
        const int rows = arguments.c.rows;
        if (!batch.is_masked) return zero_from(arguments, 0, grouped_rows(batch, rows));
        for (int group = 0; group < batch.count; ++group)
            zero_from(arguments, group,
                      smaller(larger(0, arch::load_uniform(batch.group_rows + group)), rows));
    }

private:
    static TILECAST_DEVICE void zero_from(const Arguments& arguments, int batch, int taken) {
        Matrix rest = arguments.c;
        rest.data = rest.at(batch, taken, 0);
        rest.rows -= taken;
        if (!rest.row_major()) rest = rest.transposed();

        const int64_t line_bytes = int64_t{rest.columns} * rest.element_bytes;
        if ((reinterpret_cast<intptr_t>(rest.data) | rest.row_stride | line_bytes) % vector_bytes == 0) {
            zero<Words<4>>(rest, line_bytes, arguments.blocks);
        } else {
            zero<uint16_t>(rest, line_bytes, arguments.blocks);
        }
    }

    /// A negative count is 0, and no group reaches past `all_rows`.
    static TILECAST_DEVICE int grouped_rows(const Batch& batch, int all_rows) {
        const unsigned shared = arch::allocate_shared<shared_bytes>();
        int own = 0, total = 0;
        for (int group = arch::thread_id(); group < batch.count; group += threads)
            own += smaller(larger(0, arch::load_global<int>(batch.group_rows + group)), all_rows - own);
        arch::store_shared(shared + arch::thread_id() * sizeof(int), own);
        arch::barrier();  // every thread's sum is written
        for (int thread = 0; thread < smaller(threads, batch.count); ++thread)
            total += smaller(arch::load_shared<int>(shared + thread * sizeof(int)), all_rows - total);
        return total;
    }

    template <class Piece>
    static TILECAST_DEVICE void zero(const Matrix& lines, int64_t line_bytes, int blocks) {
        constexpr int64_t size = sizeof(Piece);
        for (int64_t line = arch::block_id(); line < lines.rows; line += blocks) {
            for (int64_t byte = arch::thread_id() * size; byte < line_bytes; byte += threads * size)
                arch::store_global(lines.at(line, 0) + byte, Piece{});
        }
    }
};

}  // namespace tilecast
