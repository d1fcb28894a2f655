// The warp GEMM: one matrix instruction, or a few along K, and the reads that feed them.
#pragma once

#include <tilecast/tile/distribution.hpp>

namespace tilecast {

/// Multiplies fragments that are `Depth` deep, in bursts of `BurstDepth` on the same sums.
template <class Instruction, int Depth, int BurstDepth>
struct WarpGemm {
    static constexpr int count = Depth / Instruction::shape.k;
    static constexpr int bursts = Depth / BurstDepth;

    /// The width of the reads that fill a lane's share of a fragment, and how many instructions those are.
    template <class Operand>
    static constexpr int read_words = power_of_two_in(count * sizeof(Operand), vector_bytes) / 4;
    template <class Operand>
    static constexpr int reads =
        Instruction::loads_by_matrix ? count : count * int{sizeof(Operand)} / 4 / read_words<Operand>;

    template <class Operand>
    struct Fragment {
        Operand operands[count];

        /// Reads from K = `k` on, and from row `row + more_rows` on, as in SharedTile::at.
        template <class Tile>
        TILECAST_DEVICE void read(Tile tile, int row, int more_rows, int k) {
            const int byte = k * sizeof(typename Tile::Element);
            if constexpr (Instruction::loads_by_matrix) {
                read_matrices(tile, row, more_rows, byte);
            } else {
                read_vectors(tile, row, more_rows, byte);
            }
        }

    private:
        template <class Tile>
        TILECAST_DEVICE void read_matrices(Tile tile, int row, int more_rows, int byte) {
            constexpr int rows = sizeof(Operand) / 4 / 2 * 8;  // half of the 8-row matrices lie along K
            const int lane = lane_id();
            TILECAST_UNROLL
            for (int i = 0; i < count; ++i) {
                operands[i] = Instruction::template load_matrices<Operand>(
                    tile.at(row + lane % rows, byte + (2 * i + lane / rows % 2) * vector_bytes, more_rows));
            }
        }

        // The order of K within a fragment is free, as long as A and B agree. So a lane takes its operands
        // for neighbouring instructions from one wide read, or one wide operand from several reads.
        template <class Tile>
        TILECAST_DEVICE void read_vectors(Tile tile, int row, int more_rows, int byte) {
            constexpr int operand_words = sizeof(Operand) / 4, words = read_words<Operand>;
            using Read = Words<words>;
            const int lane = lane_id();
            TILECAST_UNROLL
            for (int i = 0; i < reads<Operand>; ++i) {
                const int group = i * Instruction::lane_groups + Instruction::operand_group(lane);
                const auto read = arch::load_shared<Read>(
                    tile.at(row + Instruction::operand_row(lane), byte + group * sizeof(Read), more_rows));
                TILECAST_UNROLL
                for (int w = 0; w < words; ++w)
                    operands[(i * words + w) / operand_words][(i * words + w) % operand_words] = read[w];
            }
        }
    };
    using A = Fragment<typename Instruction::A>;
    using B = Fragment<typename Instruction::B>;

    static TILECAST_DEVICE void multiply(typename Instruction::Sums& sums, const A& a, const B& b,
                                         int burst) {
        TILECAST_UNROLL
        for (int i = 0; i < count / bursts; ++i) {
            const int at = burst * (count / bursts) + i;
            Instruction::multiply(sums, a.operands[at], b.operands[at]);
        }
    }
};

}  // namespace tilecast
