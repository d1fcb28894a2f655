// A tile in shared memory.
#pragma once

#include <tilecast/arch/arch.hpp>

namespace tilecast {

/// Row-major, with no padding. A row's 16-byte vectors are permuted by an XOR with the row's number, so that
/// the same vector of eight neighbouring rows lies in eight different groups of banks. With 128-byte rows
/// this is the swizzle that Hopper's copy engine writes and wgmma reads.
template <class T, int Rows, int Columns>
struct SharedTile {
    using Element = T;
    static constexpr int rows = Rows, columns = Columns;
    static constexpr int row_bytes = Columns * sizeof(T);
    static constexpr int bytes = Rows * row_bytes;
    static constexpr int row_vectors = row_bytes / vector_bytes;
    static_assert(row_bytes % vector_bytes == 0);

    unsigned base;

    /// The address of byte `byte` of row `row + more_rows`. Pass as `more_rows` what is known at compile
    /// time: the swizzle repeats every eight rows, so most of it becomes an instruction's offset field.
    TILECAST_DEVICE unsigned at(unsigned row, unsigned byte, unsigned more_rows = 0) const {
        constexpr unsigned period = 8;
        constexpr unsigned spread = power_of_two_in(row_vectors, period);
        row += more_rows % period;
        const unsigned swizzle = row / (period / spread) % spread * vector_bytes;
        return base + row * row_bytes + (byte ^ swizzle) + more_rows / period * period * row_bytes;
    }
};

}  // namespace tilecast
