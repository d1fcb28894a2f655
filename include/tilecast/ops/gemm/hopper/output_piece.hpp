// The pieces in which a warp moves its part of a 16-bit output tile between the accumulators' layout and
// global memory's. Each passes through a patch of shared memory that only this warp uses.
#pragma once

#include <tilecast/ops/gemm/epilogue/fused.hpp>
#include <tilecast/ops/gemm/epilogue/output_tile.hpp>
#include <tilecast/ops/gemm/hopper/block_gemm.hpp>

namespace tilecast {

/// The corner of a block's output tile.
struct TileCorner {
    int batch, row, column;
    int end_row;
};

/// A piece is 64 columns of a warp's 16 rows of one wgmma. A `gated` one holds SwiGLU's products, in which
/// each eight columns of C lie in the order 0, 4, 1, 5, 2, 6, 3, 7.
template <class Config>
class OutputPiece {
    using Gemm = HopperGemm<Config>;
    using Output = OutputTile<Config, Gemm>;
    using Instruction = typename Gemm::Instruction;
    static constexpr int height = Instruction::warp_rows, width = 64;
    static constexpr int pieces_across = ceil_div(Instruction::shape.n, width);

public:
    using Patch =
        Either<Output::transposed, SharedTile<uint16_t, width, height>, SharedTile<uint16_t, height, width>>;
    static constexpr int count = Gemm::down * pieces_across;

    /// A lane's share, as pairs of accumulators or as vectors of rows.
    static constexpr int lane_words = height * width / 2 / arch::wave_size;
    using LaneWords = unsigned[lane_words];

    /// Calls `each(word, i, value)` for each pair of piece `index`, which starts at `sums(i, 0)[value]`.
    template <class Each>
    static TILECAST_DEVICE void for_each_pair(int index, Each each) {
        TILECAST_UNROLL
        for (int word = 0; word < lane_words; ++word) {
            if (4 * word < used(index))
                each(word, index / pieces_across, 2 * (index % pieces_across * lane_words + word));
        }
    }

    /// These two take an index that is known at compile time.
    static TILECAST_DEVICE void write_pairs(Patch patch, int lane, int index, const LaneWords& pairs) {
        TILECAST_UNROLL
        for (int across = 0; across < width; across += 16) {
            const unsigned address = matrix_row(patch, lane, across);
            if (across + 8 < used(index)) {
                arch::store_matrices<4, Output::transposed>(address, pairs + across / 4);
            } else if (across < used(index)) {
                arch::store_matrices<2, Output::transposed>(address, pairs + across / 4);
            }
        }
    }
    static TILECAST_DEVICE void read_pairs(Patch patch, int lane, int index, LaneWords& pairs) {
        TILECAST_UNROLL
        for (int across = 0; across < width; across += 16) {
            if (across < used(index))
                arch::load_matrices<Output::transposed>(matrix_row(patch, lane, across), pairs + across / 4);
        }
    }

    static TILECAST_DEVICE void write_vectors(Patch patch, int lane, const LaneWords& vectors) {
        TILECAST_UNROLL
        for (int pass = 0; pass < passes; ++pass) {
            const unsigned* const words = vectors + 4 * pass;
            arch::store_shared(patch.at(vector_row(lane), vector_byte(lane), pass * pass_rows),
                               Words<4>{words[0], words[1], words[2], words[3]});
        }
    }

    /// Places piece `index` of a tile in `matrix`, which is C or is indexed as C is.
    TILECAST_DEVICE OutputPiece(const Gemm& gemm, const Matrix& matrix, TileCorner tile, int index,
                                bool gated)
        : matrix_(matrix), tile_(tile), index_(index), gated_(gated) {
        const auto corner = Output::from_corner(gemm, index / pieces_across * Instruction::shape.m, 0);
        row_ = tile.row + corner.row + (Output::transposed ? across() : 0);
        strip_column_ = (tile.column + corner.column) >> (gated ? 1 : 0);
    }

    TILECAST_DEVICE bool is_empty() const { return row_ >= tile_.end_row; }

    /// Whether a box of C's map covers no element outside the piece. What holds for a warp's last piece holds
    /// for all. It has no branch, as each would take longer than all the comparisons.
    TILECAST_DEVICE bool fills_box() const {
        const bool is_whole = !Output::transposed || used(index_) == boxes.rows,
                   has_columns = strip_column_ + boxes.strip <= matrix_.columns,
                   has_rows = row_ + boxes.rows <= tile_.end_row, is_clipped = tile_.end_row == matrix_.rows;
        return is_whole && has_columns && (has_rows || is_clipped);
    }

    /// For one lane of a warp whose writes to the patch are fenced. TMA may go on reading it until
    /// wait_for_tma_stores().
    TILECAST_DEVICE void store_by_tma(Patch patch, const TensorMap& map) const {
        arch::tma_store(map, patch.base, matrix_.batch_stride != 0 ? tile_.batch : 0, row_,
                        static_cast<unsigned>(strip_column_) / boxes.strip,
                        Output::transposed ? 0 : across());
    }

    TILECAST_DEVICE void store_by_lanes(Patch patch) const {
        // Half of a wgmma's width may end inside a vector.
        const int ends = columns() | (Instruction::shape.n % 16 != 0 ? strip_column_ : 0);
        const bool in_vectors =
            is_plain_variant<Config> || (matrix_.has_aligned_rows() && ends * 2 % vector_bytes == 0);
        in_vectors ? store_vectors(patch, arch::fresh_lane_id())
                   : store_elements(patch, arch::fresh_lane_id());
    }

    /// From a matrix whose rows are whole, aligned vectors. Nothing waits for the loads.
    TILECAST_DEVICE void load_vectors(int lane, LaneWords& vectors) const {
        for_each_vector(lane, [&](int pass, bool is_inside, const char* from) {
            Words<4> loaded{};
            if (is_inside) loaded = arch::load_global<Words<4>>(from);
            TILECAST_UNROLL
            for (int w = 0; w < 4; ++w) vectors[4 * pass + w] = loaded[w];
        });
    }

    /// From such a matrix straight into the patch. What lies outside the matrix is not written.
    TILECAST_DEVICE void start_copy(Patch patch, int lane) const {
        for_each_vector(lane, [&](int pass, bool is_inside, const char* from) {
            arch::copy_async_if<vector_bytes>(
                is_inside, patch.at(vector_row(lane), vector_byte(lane), pass * pass_rows), from);
        });
        arch::end_copy_group();
    }

private:
    static constexpr int pass_rows = arch::wave_size / Patch::row_vectors;
    static constexpr int passes =
        ceil_div(Output::transposed ? smaller(width, Instruction::shape.n) : height, pass_rows);

    static constexpr OutputBoxes boxes = OutputBoxes::of(Instruction::shape.n, Output::transposed);

    TILECAST_DEVICE int across() const { return index_ % pieces_across * width; }
    TILECAST_DEVICE int first_column() const { return strip_column_ + (Output::transposed ? 0 : across()); }
    TILECAST_DEVICE char* corner() const { return matrix_.at(tile_.batch, row_, first_column()); }

    // How many lie inside the matrix.
    TILECAST_DEVICE int rows() const {
        return smaller(tile_.end_row - row_, Output::transposed ? used(index_) : height);
    }
    TILECAST_DEVICE int columns() const {
        const int end = smaller(matrix_.columns, strip_column_ + (gated_ ? boxes.strip / 2 : boxes.strip));
        return smaller(end - first_column(), Patch::columns);
    }

    /// How much of its width lies inside the wgmma.
    static TILECAST_DEVICE int used(int index) {
        return smaller(width, Instruction::shape.n - index % pieces_across * width);
    }

    /// The row of an 8 x 8 matrix that this lane names, among the four matrices from column `first` on.
    static TILECAST_DEVICE unsigned matrix_row(Patch patch, int lane, int first) {
        const int line = lane % 8, down = lane / 8 % 2 * 8, across = first + lane / 16 * 8;
        return Output::transposed ? patch.at(across + line, down * 2) : patch.at(down + line, across * 2);
    }

    static TILECAST_DEVICE int vector_row(int lane) { return lane / Patch::row_vectors; }
    static TILECAST_DEVICE int vector_byte(int lane) { return lane % Patch::row_vectors * vector_bytes; }

    /// Calls `each(pass, is_inside, address)`.
    template <class Each>
    TILECAST_DEVICE void for_each_vector(int lane, Each each) const {
        char* at = corner() + vector_row(lane) * matrix_.row_stride + vector_byte(lane);
        TILECAST_UNROLL
        for (int pass = 0; pass < passes; ++pass) {
            each(pass, vector_row(lane) + pass * pass_rows < rows() && vector_byte(lane) < columns() * 2, at);
            at += pass_rows * matrix_.row_stride;
        }
    }

    TILECAST_DEVICE void store_vectors(Patch patch, int lane) const {
        Words<4> vectors[passes];
        TILECAST_UNROLL
        for (int pass = 0; pass < passes; ++pass) {
            vectors[pass] =
                arch::load_shared<Words<4>>(patch.at(vector_row(lane), vector_byte(lane), pass * pass_rows));
        }
        if (TILECAST_RARELY(gated_)) {
            TILECAST_UNROLL
            for (Words<4>& words : vectors) {
                words = {zip_halves(words[0], words[1], false), zip_halves(words[2], words[3], false),
                         zip_halves(words[0], words[1], true), zip_halves(words[2], words[3], true)};
            }
        }
        for_each_vector(lane, [&](int pass, bool is_inside, char* to) {
            if (is_inside) arch::store_global(to, vectors[pass]);
        });
    }

    /// Neighbouring lanes store neighbouring columns, which keeps an unaligned C's stores coalesced.
    TILECAST_DEVICE void store_elements(Patch patch, int lane) const {
        constexpr int lanes_across = smaller(arch::wave_size, Patch::columns),
                      lanes_down = arch::wave_size / lanes_across;
        constexpr int in_flight = 8;
        TILECAST_NO_UNROLL
        for (int column = lane % lanes_across; column < columns(); column += lanes_across) {
            const int place = gated_ ? (column & ~7) | (column & 3) << 1 | (column >> 2 & 1) : column;
            TILECAST_NO_UNROLL
            for (int row = lane / lanes_across; row < rows(); row += in_flight * lanes_down) {
                uint16_t elements[in_flight];
                TILECAST_UNROLL
                for (int i = 0; i < in_flight; ++i)
                    elements[i] = arch::load_shared<uint16_t>(patch.at(row, place * 2, i * lanes_down));
                char* to = corner() + row * matrix_.row_stride + column * matrix_.column_stride;
                TILECAST_UNROLL
                for (int i = 0; i < in_flight; ++i) {
                    if (row + i * lanes_down < rows()) arch::store_global(to, elements[i]);
                    to += lanes_down * matrix_.row_stride;
                }
            }
        }
    }

    const Matrix& matrix_;
    TileCorner tile_;
    int index_, row_, strip_column_;
    bool gated_;
};

/// Replaces the gate and up accumulators, which are the bits of fp32, with the products of a gated
/// OutputPiece. They take the first half of a wgmma's columns, or of a warp's rows if the Config is swapped.
template <class Gemm, class Activate>
TILECAST_DEVICE void apply_gate(Gemm& gemm, Activate activate) {
    constexpr int values = Gemm::Instruction::values;
    using Accumulator = typename Gemm::Accumulator;
    [[maybe_unused]] const int lane = arch::fresh_lane_id();
    const auto product = [&](Accumulator gate, Accumulator up) {
        return bit_cast<Accumulator>(activate(bit_cast<float>(gate), bit_cast<float>(up)));
    };
    TILECAST_UNROLL
    for (int i = 0; i < Gemm::down; ++i) {
        const auto old = gemm.sums(i, 0);
        TILECAST_UNROLL
        for (int at = 0; at < values / 2; ++at) {
            if constexpr (Gemm::swapped) {
                // Lanes of neighbouring rows share the work: the even one takes the upper eight rows' pair.
                const int first = at / 2 * 4 + at % 2;
                const Accumulator upper = old[first], lower = old[first + 2];
                const bool has_gates = lane / 4 % 2 == 0;
                const Accumulator other_upper = arch::shuffle(upper, lane ^ 4),
                                  other_lower = arch::shuffle(lower, lane ^ 4);
                gemm.sums(i, 0)[first] =
                    product(has_gates ? upper : other_lower, has_gates ? other_upper : lower);
                gemm.sums(i, 0)[first + 2] = 0;  // which frees its register
            } else {
                const int group = at / 2, row = at % 2;  // of four values, which are two rows of one pair
                gemm.sums(i, 0)[group / 2 * 4 + row * 2 + group % 2] = product(old[2 * at], old[2 * at + 1]);
            }
        }
    }
}

}  // namespace tilecast
