// An operand's tile that lies in shared memory with M or N contiguous, for a target that transposes as it
// reads.
#pragma once

#include <tilecast/tile/distribution.hpp>

namespace tilecast {

/// It has a line for each K. `Instruction` is the matrix instruction that it feeds.
template <class Instruction, int Rows, int Columns>
struct TransposedTile {
    using Element = typename Instruction::Element;
    static_assert(sizeof(Element) == 2);
    static constexpr bool transposed = true;
    static constexpr int rows = Rows, columns = Columns;
    static constexpr int line_vectors = Rows * sizeof(Element) / vector_bytes;

    /// Each 16 lanes read 16 rows of four lines. The next 16 go on with the rows, or else with the next run
    /// of K.
    static consteval Phase read_phase() {
        constexpr unsigned next = Instruction::shape.m == 32 ? 2 : 8 * line_vectors;
        Phase phase;
        for (unsigned at = 0; at < 16; ++at) phase.add(at % 2 + at / 2 % 4 * line_vectors + at / 8 * next);
        return phase;
    }
    static constexpr SwizzleMasks masks = SwizzleMasks::fit(line_vectors, read_phase(), write_phase(1));
    using Lines = SharedTile<Element, Columns, Rows, InRing<FittedSwizzle<line_vectors, masks>>>;
    static constexpr int bytes = Lines::bytes;

    unsigned base;

    TILECAST_DEVICE Lines lines() const { return {base}; }

    /// Four neighbours along K, from `k + more_k` on, of the lane's row of the instruction that starts at
    /// `row`. The whole wave calls it, and `more_k` is what is known at compile time.
    TILECAST_DEVICE Words<2> read(int row, int k, int more_k) const {
        const int lane = lane_id(), first = row + (Instruction::operand_row(lane) & -16) + lane % 4 * 4;
        return Instruction::load_transposed(lines().at(k + lane % 16 / 4, first * sizeof(Element), more_k));
    }
};

}  // namespace tilecast
