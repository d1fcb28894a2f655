// A tile in shared memory.
#pragma once

#include <tilecast/arch/arch.hpp>
#include <tilecast/tile/swizzle.hpp>

namespace tilecast {

/// The swizzle of a tile whose base moves round a ring of stages. SharedTile::at() adds its constant last,
/// for an instruction's offset field. The optimiser would add it first, and an LLVM before 21 then spends a
/// register or an instruction on each such sum.
template <class Swizzle>
struct InRing {
    static constexpr unsigned period = Swizzle::period;

    static TILECAST_DEVICE unsigned at(unsigned base, unsigned row, unsigned byte) {
        return arch::add_in_order(base, Swizzle::at(0, row, byte));
    }
};

/// Row-major, with no padding, and swizzled.
template <class T, int Rows, int Columns, class Swizzle = RowSwizzle<Columns * sizeof(T) / vector_bytes>>
struct SharedTile {
    using Element = T;
    static constexpr bool transposed = false;
    static constexpr int rows = Rows, columns = Columns;
    static constexpr int row_bytes = Columns * sizeof(T);
    static constexpr int bytes = Rows * row_bytes;
    static constexpr int row_vectors = row_bytes / vector_bytes;
    static_assert(row_bytes % vector_bytes == 0);

    unsigned base;

    /// The address of byte `byte` of row `row + more_rows`. Pass as `more_rows` what is known at compile
    /// time: the swizzle repeats, so most of it becomes an instruction's offset field.
    TILECAST_DEVICE unsigned at(unsigned row, unsigned byte, unsigned more_rows = 0) const {
        constexpr unsigned period = Swizzle::period;
        return Swizzle::at(base, row + more_rows % period, byte) + more_rows / period * period * row_bytes;
    }
};

}  // namespace tilecast
