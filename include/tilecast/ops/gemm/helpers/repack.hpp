// Copies an operand whose rows are not aligned, or not contiguous, into the workspace, where the fast kernels
// can read it.
#pragma once

#include <tilecast/ops/gemm/helpers/arguments.hpp>
#include <tilecast/tile/loader.hpp>

namespace tilecast {

struct RepackKernel {
    using Arguments = RepackArguments;
    static constexpr int threads = Arguments::threads;
    static constexpr int shared_bytes = 0;

    static TILECAST_DEVICE void run(const Arguments& arguments) {
        constexpr int count = Arguments::vectors_per_thread;
        const Matrix& source = arguments.source;
        const auto row_vectors = static_cast<unsigned>(arguments.packed.row_stride / vector_bytes);
        const int64_t first = int64_t{arch::block_id()} * threads * count + arch::thread_id();
        const int64_t first_row = first / row_vectors;
        const auto first_vector = static_cast<unsigned>(first % row_vectors);
        arch::grid_dependency_wait();

        Words<4> vectors[count] = {};
        TILECAST_UNROLL
        for (int i = 0; i < count; ++i) {
            const unsigned vector = first_vector + i * threads;
            const int64_t row = first_row + vector / row_vectors;
            if (row >= arguments.packed.rows) continue;
            vectors[i] = read(source, row, int64_t{vector % row_vectors} * vector_bytes);
        }
        TILECAST_UNROLL
        for (int i = 0; i < count; ++i) {
            const int64_t vector = first + int64_t{i} * threads;
            if (vector < int64_t{arguments.packed.rows} * row_vectors) {
                arch::store_global(arguments.packed.data + vector * vector_bytes, vectors[i]);
            }
        }
    }

private:
    static TILECAST_DEVICE Words<4> read_across(const Matrix& source, int batch, int64_t row,
                                                int64_t column) {
        const char* const first = source.at(batch, row, column);
        const auto left = static_cast<int>(source.columns - column);
        if (source.element_bytes == 1) return gather<uint8_t>(first, source.column_stride, left);
        return source.element_bytes == 2 ? gather<uint16_t>(first, source.column_stride, left)
                                         : gather<uint32_t>(first, source.column_stride, left);
    }

    /// Inside a row, five aligned words cover a vector. At its ends they would reach outside the matrix.
    static TILECAST_DEVICE Words<4> read(const Matrix& source, int64_t row, int64_t byte) {
        constexpr int span = vector_bytes + 4;
        const int batch = source.batch_stride != 0 ? static_cast<int>(row) / source.rows : 0;
        row -= int64_t{batch} * source.rows;
        if (!source.row_major()) return read_across(source, batch, row, byte / source.element_bytes);
        const char* const first = source.at(batch, row, 0) + byte;
        const auto left =
            static_cast<int>(smaller<int64_t>(int64_t{source.columns} * source.element_bytes - byte, span));
        if (byte == 0 || left < span)
            return source.element_bytes == 1 ? gather<uint8_t>(first, 1, left)
                                             : gather<uint16_t>(first, 2, left / 2);

        const unsigned skew = reinterpret_cast<uintptr_t>(first) % 4;
        unsigned words[5];
        TILECAST_UNROLL
        for (int i = 0; i < 5; ++i)
            words[i] = arch::load_global<unsigned>(first - skew + sizeof(unsigned) * i);
        Words<4> vector;
        TILECAST_UNROLL
        for (int i = 0; i < 4; ++i)
            vector[i] = static_cast<unsigned>((uint64_t{words[i + 1]} << 32 | words[i]) >> skew * 8);
        return vector;
    }
};

}  // namespace tilecast
