// The warpgroups' block GEMM for a 16-bit A and an int4 B. block/warpgroup_gemm.hpp says how it is used.
#pragma once

#include <tilecast/block/warpgroup_sums.hpp>

namespace tilecast {

/// B stays packed in shared memory. Each lane widens its share of a slice of K into the registers of the
/// instruction's tall operand, while the slice before it is multiplied.
template <class Config>
class WideningGemm : public WarpgroupSums<Config> {
    using Sums = WarpgroupSums<Config>;
    using Wgmma = typename Sums::Instruction;
    using Tile = typename Sums::Tall;
    using Operand = typename Wgmma::TallRegisters;
    using Weights = TallInt4<typename Config::A>;
    using Table = StageScales<Config>;
    static_assert(sizeof(typename Config::A) == 2);

    static constexpr int vector_depth = 2 * vector_bytes;
    /// Two slices' operands and a packed slice, for each vector of a row in a slice.
    static constexpr int vector_registers = 24 * Sums::stack;
    /// Each slice ends in a wait, so they are as deep as leaves two in a step, and registers to spare.
    static constexpr int slice_vectors = [] {
        int vectors = smaller(4, Config::block_tile.k / vector_depth / 2);
        while (vectors > 1 && Sums::lane_sums + vectors * vector_registers > 128) vectors /= 2;
        return vectors;
    }();
    static constexpr int slice_depth = slice_vectors * vector_depth;
    static constexpr int slices = Config::block_tile.k / slice_depth;
    static constexpr int operands = slice_depth / Wgmma::depth;
    static constexpr bool scaled = has_group_scales<Config>;
    static constexpr int slice_groups = scaled ? ceil_div(slice_depth, scale_depth<Config>) : 1;

    /// A lane has two rows, eight apart, of each instruction in the stack.
    struct Packed {
        Words<4> vectors[Sums::stack][2][slice_vectors];
        typename Weights::Terms terms[Sums::stack][2][slice_groups];
    };

public:
    static constexpr bool queues_a_step = false, idles_between_steps = false;
    static constexpr int registers =
        Sums::lane_sums + slice_vectors * vector_registers + (scaled ? 4 * Sums::stack * slice_groups : 0);

    TILECAST_DEVICE explicit WideningGemm(unsigned first_stage) : Sums(first_stage) {}

    /// Each way to widen has a loop of its own.
    template <class Loop>
    TILECAST_DEVICE void run(const GemmArguments& arguments, Loop loop) {
        this->clear_sums();
        if constexpr (scaled && Weights::has_short_way) {
            this->hold_sums();  // or the compiler clears them inside each loop
            if (arguments.b.scales.zero_points == nullptr) return loop(Way<true>{*this});
        }
        loop(Way<false>{*this});
    }

private:
    template <bool Short>
    struct Way {
        WideningGemm& gemm;

        template <class Release>
        TILECAST_DEVICE void multiply(int stage, Table table, bool is_first, Release release) const {
            gemm.multiply_step<Short>(stage, table, is_first, release);
        }

        template <class Release>
        TILECAST_DEVICE void finish(Release release) const {
            constexpr float shortfall = Short    ? Weights::short_way_shortfall
                                        : scaled ? 1
                                                 : Weights::shortfall;
            arch::wait_for_multiplies<0>();
            gemm.hold_sums();
            release();
            if constexpr (shortfall != 1) gemm.change_sums([](float sum) { return sum * shortfall; });
        }
    };

    template <bool ShortWay, class Release>
    TILECAST_DEVICE void multiply_step(int stage, Table table, bool is_first, Release release) {
        Packed packed = read(stage, table, 0);
        TILECAST_UNROLL
        for (int slice = 0; slice < slices; ++slice) {
            Operand tall[Sums::stack][operands];
            widen_slice<ShortWay>(packed, tall);
            if (slice + 1 < slices) packed = read(stage, table, slice + 1);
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
                                                                this->wide_at(Sums::offset_of(stage), k),
                                                                !is_first || k > 0);
                }
            }
            arch::commit_multiplies();
        }
    }

    /// The four lanes of a row all read its whole vectors.
    TILECAST_DEVICE Packed read(int stage, Table table, int slice) const {
        Packed packed;
        TILECAST_UNROLL
        for (int v = 0; v < slice_vectors; ++v) {
            const int byte = (slice * slice_vectors + v) * vector_bytes;
            const typename Tile::Panel panel{this->tall_address + Sums::offset_of(stage) +
                                             byte / Tile::line_bytes * Tile::panel_bytes};
            TILECAST_UNROLL
            for (int row = 0; row < 2 * Sums::stack; ++row) {
                packed.vectors[row / 2][row % 2][v] = arch::load_shared<Words<4>>(
                    panel.at(row_, byte % Tile::line_bytes, row / 2 * Wgmma::height + row % 2 * 8));
            }
        }
        if constexpr (scaled) {
            const int first_row = this->first_b_row() + lane_id() / 4;
            TILECAST_UNROLL
            for (int at = 0; at < 2 * Sums::stack * slice_groups; ++at) {
                const int half = at % 2, i = at / 2 % Sums::stack, group = at / 2 / Sums::stack;
                packed.terms[i][half][group] = table.read(slice * slice_depth + group * scale_depth<Config>,
                                                          first_row + i * Wgmma::height + half * 8);
            }
        }
        return packed;
    }

    /// Each of a lane's registers is a pair of neighbours along K, which is one byte of a word.
    template <bool ShortWay>
    TILECAST_DEVICE void widen_slice(const Packed& packed, Operand (&tall)[Sums::stack][operands]) const {
        TILECAST_UNROLL
        for (int at = 0; at < 2 * Sums::stack * slice_vectors; ++at) {
            const int half = at % 2, i = at / 2 % Sums::stack, v = at / 2 / Sums::stack;
            TILECAST_UNROLL
            for (int w = 0; w < 4; ++w) {
                const unsigned bytes = arch::pick_bytes(packed.vectors[i][half][v][w], 0, own_byte_);
                const auto& terms = packed.terms[i][half][v * slice_groups / slice_vectors];
                tall[i][2 * v + w / 2][w % 2 * 2 + half] = ShortWay
                                                               ? Weights::scaled_the_short_way(bytes, terms)
                                                           : scaled ? Weights::scaled(bytes, terms)
                                                                    : Weights::unscaled(bytes);
            }
        }
    }

    const int row_ = warp_id() % arch::warpgroup_warps * Wgmma::warp_height + lane_id() / 4;
    const unsigned own_byte_ = in_each_byte(lane_id() % 4);
};

}  // namespace tilecast
