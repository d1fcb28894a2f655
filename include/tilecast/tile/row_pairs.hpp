// Copying a tile of 16-bit elements whose rows may each lie anywhere in memory, as they are or transposed.
//
// A thread holds vectors from pairs of neighbouring rows, so it needs few addresses, and a word of the
// transpose comes from its own registers. Eight neighbouring threads hold a strip of a row, which is a whole
// cache line.
#pragma once

#include <tilecast/tile/distribution.hpp>

namespace tilecast {

inline constexpr int vector_halves = vector_bytes / 2;
inline constexpr int strip_vectors = 8, strip_columns = strip_vectors * vector_halves;

/// What RowPairs stores, and `Instruction` reads a vector at a time, both without bank conflicts. It is a
/// sequence of row-major strips, unless it holds a transpose, whose rows stay whole.
template <class Instruction, int Rows, int Columns, bool HoldsTranspose = false>
struct StripTile {
    using Element = typename Instruction::Element;
    static constexpr bool transposed = false;  ///< the MMA's K is contiguous either way
    static constexpr int rows = Rows, columns = Columns, bytes = Rows * Columns * sizeof(Element);
    static constexpr unsigned row_vectors = HoldsTranspose ? Columns / vector_halves : strip_vectors;
    static_assert(sizeof(Element) == 2 && (row_vectors & (row_vectors - 1)) == 0);

    static consteval Phase read_phase() {
        Phase phase;
        for (unsigned lane = 0; lane < 32; ++lane) {
            const unsigned group = Instruction::lane_groups > 1 ? lane / Instruction::shape.m : 0;
            if ((arch::read_phase_lanes >> lane & 1) != 0)
                phase.add(lane % Instruction::shape.m * row_vectors + group);
        }
        return phase;
    }
    /// A phase of a transposing store writes every eighth of 64 rows, so the fit must reach that far.
    static constexpr SwizzleMasks masks =
        SwizzleMasks::fit(strip_columns / SwizzleMasks::most_rows * row_vectors, read_phase(),
                          write_phase(HoldsTranspose ? vector_halves* row_vectors : 1));
    using Swizzle = MaskSwizzle<row_vectors, masks>;

    unsigned base;

    /// As SharedTile::at(). `row` and `more_rows` must have no bit in common, so that their sum is an XOR.
    /// All accesses of a lane then share a few address registers.
    TILECAST_DEVICE unsigned at(unsigned row, unsigned byte, unsigned more_rows = 0) const {
        constexpr unsigned row_bytes = row_vectors * vector_bytes, permuted = 16 * vector_bytes;
        const unsigned more = Swizzle::at(0, more_rows, 0);
        return base + (Swizzle::at(0, row, byte % row_bytes) ^ more % permuted) +
               (more / permuted * permuted + byte / row_bytes * (Rows * row_bytes));
    }
};

/// The registers between global memory and a StripTile. `Rows` and `Threads` are powers of two.
///
/// A lane's accumulators lie in runs of four columns on CDNA, which `Groups` lanes take in turn. The
/// transpose puts two runs of a lane side by side, so that one read gives the B operand that matches them.
/// With one group, the rows keep their order.
template <int Rows, int Columns, int Threads, int Groups = 1>
class RowPairs {
    static_assert(Columns % strip_columns == 0);
    static constexpr int pair_threads = smaller(Rows / 2, Threads / strip_vectors);
    static constexpr int patch_columns = Threads / pair_threads * vector_halves;
    static constexpr int across = ceil_div(Columns, patch_columns);

public:
    static constexpr int thread_rows = Rows / pair_threads;

    /// Which row of the tile is this thread's i-th. It does not depend on `Columns`.
    static TILECAST_DEVICE int row(int i) { return row_at(first_place()) + row_at(more_places(i)); }

    /// From a 16-byte aligned row of `columns`, a multiple of 8. Vectors past its end repeat its last one.
    TILECAST_DEVICE void load(int i, const char* row, int columns) {
        TILECAST_UNROLL
        for (int j = 0; j < across; ++j) {
            const unsigned first = smaller<unsigned>(column(j), columns - vector_halves);
            vectors_[i][j] = arch::load_global<Words<4>>(row + first * 2);
        }
    }

    TILECAST_DEVICE void zero_from(int columns) {
        for_each_vector([&](int i, int j) TILECAST_INLINE {
            if (column(j) >= static_cast<unsigned>(columns)) vectors_[i][j] = Words<4>{};
        });
    }

    template <class Instruction>
    TILECAST_DEVICE void store(StripTile<Instruction, Rows, Columns> tile) const {
        for_each_vector([&](int i, int j) TILECAST_INLINE {
            arch::store_shared(tile.at(row_at(first_place()), column(j) * 2, row_at(more_places(i))),
                               vectors_[i][j]);
        });
    }

    template <class Instruction>
    TILECAST_DEVICE void store(StripTile<Instruction, Columns, Rows, true> transpose) const {
        for_each_vector<2>([&](int i, int j) TILECAST_INLINE {
            const unsigned byte = (first_place() + more_places(i)) * 2;
            TILECAST_UNROLL
            for (int e = 0; e < vector_halves; ++e) {
                const unsigned pair = arch::pick_bytes(vectors_[i][j][e / 2], vectors_[i + 1][j][e / 2],
                                                       e % 2 == 0 ? 0x05040100 : 0x07060302);
                arch::store_shared(transpose.at(column(0), byte, j * patch_columns + e), pair);
            }
        });
    }

private:
    // A place is a column of the transpose.
    static TILECAST_DEVICE unsigned first_place() {
        return static_cast<unsigned>(arch::thread_id()) / strip_vectors % pair_threads * 2;
    }
    static TILECAST_DEVICE unsigned more_places(int i) { return i / 2 * 2 * pair_threads + i % 2; }
    static TILECAST_DEVICE unsigned row_at(unsigned place) {
        constexpr unsigned run = 4, turn = run * Groups;
        const unsigned group = place / (2 * run) % Groups, second = place / run % 2;
        return place / (2 * turn) * (2 * turn) + second * turn + group * run + place % run;
    }

    static TILECAST_DEVICE unsigned column(int j) {
        const unsigned thread = arch::thread_id();
        const unsigned strip = patch_columns > strip_columns ? thread / (strip_vectors * pair_threads) : 0;
        return strip * strip_columns + thread % strip_vectors * vector_halves + j * patch_columns;
    }

    /// Of those inside the tile, over whose edge the last patch may hang.
    template <int Step = 1, class Each>
    static TILECAST_DEVICE void for_each_vector(Each each) {
        TILECAST_UNROLL
        for (int j = 0; j < across; ++j) {
            if ((j + 1) * patch_columns > Columns && column(j) >= Columns) continue;
            TILECAST_UNROLL
            for (int i = 0; i < thread_rows; i += Step) each(i, j);
        }
    }

    Words<4> vectors_[thread_rows][across];
};

}  // namespace tilecast
