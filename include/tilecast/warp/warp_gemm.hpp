// The warp GEMM: one matrix instruction, or a few along K, and the reads that feed them.
#pragma once

#include <tilecast/arch/fma.hpp>
#include <tilecast/tile/accumulator_tile.hpp>

namespace tilecast {

/// Multiplies fragments that are `Depth` deep, in bursts of `BurstDepth` on the same accumulators.
template <class Instruction, int Depth, int BurstDepth>
struct WarpGemm {
    static constexpr int count = Depth / Instruction::shape.k;
    static constexpr int bursts = Depth / BurstDepth;

    /// The width of the reads that fill a lane's share of a fragment, and how many instructions those are.
    template <class Operand>
    static constexpr int read_words = power_of_two_in(count * sizeof(Operand), vector_bytes) / 4;
    template <class Operand, class Tile>
    static constexpr int reads =
        Instruction::loads_by_matrix
            ? count
            : count * int{sizeof(Operand)} / 4 / (Tile::transposed ? 2 : read_words<Operand>);

    template <class Operand>
    struct Fragment {
        Operand operands[count];

        /// Reads from K = `k` on, and from row `row + more_rows` on, as in SharedTile::at.
        template <class Tile>
        TILECAST_DEVICE void read(Tile tile, int row, int more_rows, int k) {
            if constexpr (Instruction::loads_by_matrix) {
                read_matrices(tile, row, more_rows, k * sizeof(typename Tile::Element));
            } else if constexpr (requires { Operand::lines; }) {
                read_lines(tile, row, more_rows, k * sizeof(typename Tile::Element));
            } else if constexpr (Tile::transposed) {
                read_transposed(tile, row + more_rows, k);
            } else {
                read_in_runs<read_words<Operand>>(tile, row, more_rows, k, 0);
            }
        }

        /// The order of K is free, as long as A and B agree. So a lane takes its operands for neighbouring
        /// instructions from one wide read, or one wide operand from several reads. The lanes that share a
        /// row are dealt its words from `k` on, `Run` at a time, and this is the `index`-th fragment of
        /// those.
        template <int Run, class Tile>
        TILECAST_DEVICE void read_in_runs(Tile tile, int row, int more_rows, int k, int index) {
            constexpr int sets = Instruction::loads_by_matrix ? sizeof(Operand) / 8 : 1;  // of eight rows
            constexpr int operand_words = sizeof(Operand) / 4 / sets, total = count * operand_words;
            constexpr int words = power_of_two_in(total, smaller(Run, vector_bytes / 4));
            const int lane = lane_id(),
                      first_byte = k / values_in<typename Tile::Element> * sizeof(typename Tile::Element);
            TILECAST_UNROLL
            for (int i = 0; i < total * sets; i += words) {
                const int set = i / total, first = i % total, own = index * total + first;
                const int run = own / Run * Instruction::lane_groups + Instruction::operand_group(lane);
                const auto read = arch::load_shared<Words<words>>(
                    tile.at(row + Instruction::operand_row(lane), first_byte + (run * Run + own % Run) * 4,
                            more_rows + 8 * set));
                if constexpr (sets == 1 && words > operand_words) {
                    take_whole<words / operand_words>(first / operand_words, read);
                } else {
                    TILECAST_UNROLL
                    for (int w = 0; w < words; ++w)
                        operands[(first + w) / operand_words][(first + w) % operand_words * sets + set] =
                            read[w];
                }
            }
        }

    private:
        /// Given a word at a time, the LLVM of ROCm 6.4 to 7.1 reads half of them from LDS a second time.
        template <int Count, class Read>
        TILECAST_DEVICE void take_whole(int first, Read read) {
            struct Several {
                Operand each[Count];
            };
            const auto several = bit_cast<Several>(read);
            TILECAST_UNROLL
            for (int j = 0; j < Count; ++j) operands[first + j] = several.each[j];
        }

        /// In the order of K that read_in_runs() gives the other operand.
        template <class Tile>
        TILECAST_DEVICE void read_transposed(Tile tile, int row, int k) {
            constexpr int operand_words = sizeof(Operand) / 4, run = read_words<Operand>;
            const int own_k = 2 * run * Instruction::operand_group(lane_id());
            TILECAST_UNROLL
            for (int i = 0; i < count * operand_words; i += 2) {
                const Words<2> read =
                    tile.read(row, own_k, k + 2 * (i / run * run * Instruction::lane_groups + i % run));
                operands[i / operand_words][i % operand_words] = read[0];
                operands[i / operand_words][i % operand_words + 1] = read[1];
            }
        }

        template <class Tile>
        TILECAST_DEVICE void read_lines(Tile tile, int row, int more_rows, int byte) {
            TILECAST_UNROLL
            for (int i = 0; i < count * Operand::lines; ++i) {
                const int along_k = i / Operand::lines, line = i % Operand::lines;
                operands[along_k].line[line] = arch::load_shared<Floats<4>>(
                    tile.at(row + Operand::first_row(lane_id()), byte + along_k * vector_bytes,
                            more_rows + Operand::more_rows(line)));
            }
        }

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
    };
    using A = Fragment<typename Instruction::A>;
    using B = Fragment<typename Instruction::B>;

    static TILECAST_DEVICE void multiply(typename Instruction::Accumulators& accumulators, const A& a,
                                         const B& b, int burst) {
        TILECAST_UNROLL
        for (int i = 0; i < count / bursts; ++i) {
            const int at = burst * (count / bursts) + i;
            Instruction::multiply(accumulators, a.operands[at], b.operands[at]);
        }
    }
};

/// Adds a * transpose(b) to the tile. `a` comes from AccumulatorTile::as_operand, and `b` is a SharedTile
/// with a row for each column of the block's tile.
template <class Instruction, int Down, int Across, int Slices, class Tile>
    requires(Instruction::warps == 1)
TILECAST_DEVICE void mma(AccumulatorTile<Instruction, Down, Across>& tile,
                         const RegisterOperand<Instruction, Down, Slices>& a, Tile b) {
    constexpr Shape shape = Instruction::shape;
    static_assert(!Tile::transposed && Tile::columns == Slices * shape.k);
    TILECAST_UNROLL
    for (int at = 0; at < Slices * Across; ++at) {
        const int slice = at / Across, j = at % Across;
        typename WarpGemm<Instruction, shape.k, shape.k>::B fragment;
        if constexpr (Instruction::loads_by_matrix) {
            fragment.read(b, tile.first_column, j * shape.n, slice * shape.k);
        } else {
            fragment.template read_in_runs<Instruction::operand_run / 2>(b, tile.first_column, j * shape.n,
                                                                         slice * shape.k, 0);
        }
        TILECAST_UNROLL
        for (int i = 0; i < Down; ++i)
            Instruction::multiply(tile.sums(i, j), a.fragments[i][slice], fragment.operands[0]);
    }
}

}  // namespace tilecast
