// The warpgroups' block GEMM for a 16-bit A and an int4 B. block/warpgroup_gemm.hpp says how it is used.
#pragma once

#include <tilecast/block/warpgroup_sums.hpp>
#include <tilecast/tile/widen.hpp>

namespace tilecast {

/// B stays packed in shared memory. Each lane widens its share of a slice of K into the registers of the
/// instruction's tall operand, while the slice before it is multiplied.
template <class Config>
class WideningGemm : public WarpgroupSums<Config> {
    using Sums = WarpgroupSums<Config>;
    using Wgmma = typename Sums::Instruction;
    using Tile = typename Sums::Tall;
    using Operand = typename Wgmma::TallRegisters;
    static_assert(sizeof(typename Config::A) == 2);

    static constexpr int vector_depth = 2 * vector_bytes;
    static constexpr int slice_vectors =
        Sums::lane_sums <= 32 && Config::block_tile.k > 64 ? 2 : 1;  // of a row
    static constexpr int slice_depth = slice_vectors * vector_depth;
    static constexpr int slices = Config::block_tile.k / slice_depth;
    static constexpr int operands = slice_depth / Wgmma::depth;

    /// A lane has two rows, eight apart, of each instruction in the stack.
    struct Packed {
        Words<4> vectors[Sums::stack][2][slice_vectors];
    };

public:
    /// The sums, two slices' operands and a packed slice.
    static constexpr int registers =
        Sums::lane_sums + (2 * Sums::stack * operands * sizeof(Operand) + sizeof(Packed)) / 4;

    TILECAST_DEVICE explicit WideningGemm(unsigned first_stage) : Sums(first_stage) {}

    TILECAST_DEVICE void start() {}

    template <class Release>
    TILECAST_DEVICE void multiply(unsigned stage, bool is_first, Release release) {
        Packed packed = read(stage, 0);
        TILECAST_UNROLL
        for (int slice = 0; slice < slices; ++slice) {
            Operand tall[Sums::stack][operands];
            widen_slice(packed, tall);
            if (slice + 1 < slices) packed = read(stage, slice + 1);
            TILECAST_UNROLL
            for (int at = 0; at < Sums::stack * operands; ++at)
                Wgmma::hold(tall[at / operands][at % operands]);
            // With a slice still queued here, ptxas would serialise all instructions. The other warpgroup
            // fills the gap.
            arch::wait_for_multiplies<0>();
            if (slice == 0 && !is_first) release();
            this->hold_sums();
            arch::begin_multiplies();
            TILECAST_UNROLL
            for (int j = 0; j < operands; ++j) {
                const int k = slice * slice_depth + j * Wgmma::depth;
                TILECAST_UNROLL
                for (int i = 0; i < Sums::stack; ++i) {
                    Wgmma::template multiply<Sums::Wide::major>(this->sums[i], tall[i][j],
                                                                this->wide_at(stage, k), !is_first || k > 0);
                }
            }
            arch::commit_multiplies();
        }
    }

    template <class Release>
    TILECAST_DEVICE void finish(Release release) {
        arch::wait_for_multiplies<0>();
        this->hold_sums();
        release();
    }

private:
    /// The four lanes of a row all read its whole vectors.
    TILECAST_DEVICE Packed read(unsigned stage, int slice) const {
        Packed packed;
        TILECAST_UNROLL
        for (int v = 0; v < slice_vectors; ++v) {
            const int byte = (slice * slice_vectors + v) * vector_bytes;
            const typename Tile::Panel panel{this->tall_address + stage +
                                             byte / Tile::line_bytes * Tile::panel_bytes};
            TILECAST_UNROLL
            for (int row = 0; row < 2 * Sums::stack; ++row) {
                packed.vectors[row / 2][row % 2][v] = arch::load_shared<Words<4>>(
                    panel.at(row_, byte % Tile::line_bytes, row / 2 * Wgmma::height + row % 2 * 8));
            }
        }
        return packed;
    }

    /// Each of a lane's registers is a pair of neighbours along K, which is one byte of a word.
    TILECAST_DEVICE void widen_slice(const Packed& packed, Operand (&tall)[Sums::stack][operands]) const {
        TILECAST_UNROLL
        for (int at = 0; at < 2 * Sums::stack * slice_vectors; ++at) {
            const int half = at % 2, i = at / 2 % Sums::stack, v = at / 2 / Sums::stack;
            const Words<4> words = packed.vectors[i][half][v];
            const unsigned own = zip_halves(arch::pick_bytes(words[0], words[1], own_bytes_),
                                            arch::pick_bytes(words[2], words[3], own_bytes_), false);
            TILECAST_UNROLL
            for (int w = 0; w < 4; ++w)
                tall[i][2 * v + w / 2][w % 2 * 2 + half] = widen<int4x2, typename Config::A>(own, w);
        }
    }

    const int row_ = warp_id() % arch::warpgroup_warps * Wgmma::warp_height + lane_id() / 4;
    const unsigned own_bytes_ = lane_id() % 4 * 0x0101 + 0x0400;
};

}  // namespace tilecast
