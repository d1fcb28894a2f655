// Hopper's block GEMM for a 16-bit A and a 4-bit B. block_gemm.hpp says how it is used.
#pragma once

#include <tilecast/block/warpgroup_gemm.hpp>
#include <tilecast/ops/gemm/hopper/stage_scales.hpp>

namespace tilecast {

/// B stays packed in shared memory. Each lane widens its share of a slice of K into the registers of
/// wgmma's first operand, while the slice before it is multiplied.
template <class Config>
class WideningGemm : public WarpgroupGemm<Config> {
    using Base = WarpgroupGemm<Config>;
    using Wgmma = typename Config::Instruction;
    static constexpr int stack = Base::down;
    using Tile = typename Base::First;
    using Operand = typename Wgmma::A;
    using Weights = WeightOperand<Config>;
    using Table = StageScales<Config>;
    static_assert(sizeof(typename Config::A) == 2);

    static constexpr int vector_depth = 2 * vector_bytes;
    /// Two slices' operands and a packed slice, for each vector of a row in a slice.
    static constexpr int vector_registers = 24 * stack;
    static constexpr int terms_registers = sizeof(typename Weights::Terms) / 4;
    /// Each slice ends in a wait, so they are as deep as leaves two in a K tile, and registers to spare.
    static constexpr int slice_vectors = [] {
        int vectors = smaller(2, Config::block_tile.k / vector_depth / 2);
        while (vectors > 1 &&
               Base::lane_values + vectors * vector_registers > smaller(128, Base::register_budget - 16))
            vectors /= 2;
        return vectors;
    }();
    static constexpr int slice_depth = slice_vectors * vector_depth;
    static constexpr int slices = Config::block_tile.k / slice_depth;
    static constexpr int operands = slice_depth / Wgmma::shape.k;
    static constexpr bool scaled = has_group_scales<Config>;
    static constexpr int slice_groups = scaled ? ceil_div(slice_depth, scale_depth<Config>) : 1;
    /// Whether a slice is queued behind the one before. Otherwise the other warpgroup must fill the gap.
    /// Without scales, ptxas would serialise the queued instructions.
    static constexpr bool queues =
        arch::queues_register_operands && scaled && (stack == 1 || slice_vectors == 1);

    /// A wide tile that has few of its rows, as at the end of a group, takes a narrower instruction.
    static constexpr int width = Wgmma::shape.n;
    static constexpr int width_step = width > 64 && Config::warps.m == 1 ? larger(32, round_up(width / 4, 8))
                                                                         : width;
    static constexpr int steps = ceil_div(width, width_step);
    /// The full width has a loop of its own, except in the largest tiles, which would spill.
    static constexpr int narrow_steps = steps > 1 && Base::lane_values >= 128 ? steps : steps - 1;

    /// A lane has two rows, eight apart, of each instruction in the stack.
    struct Packed {
        Words<4> vectors[stack][2][slice_vectors];
        typename Weights::Terms terms[stack][2][slice_groups];
    };

public:
    static constexpr bool queues_a_k_tile = false;
    static constexpr int registers = Base::lane_values + slice_vectors * vector_registers +
                                     (scaled ? 2 * stack * slice_groups * terms_registers : 0);

    TILECAST_DEVICE explicit WideningGemm(unsigned first_stage) : Base(first_stage) {}

    /// Each conversion has loops of its own.
    template <class Loop>
    TILECAST_DEVICE void run(const GemmOperand& b, int rows, Loop loop) {
        this->clear();
        this->hold_accumulators();  // or the compiler clears them inside each loop
        if constexpr (scaled && Weights::has_fast_path) {
            if (b.scales.zero_points == nullptr) return run<true>(rows, loop);
        }
        run<false>(rows, loop);
    }

private:
    template <bool FastPath, class Loop>
    TILECAST_DEVICE void run(int rows, Loop loop) {
        if constexpr (narrow_steps > 0) {
            if (narrow_steps == steps || TILECAST_RARELY(rows <= narrow_steps * width_step))
                return loop(NarrowKTiles<FastPath>{*this, rows});
        }
        if constexpr (narrow_steps < steps) loop(KTiles<FastPath>{*this});
    }

    template <bool FastPath>
    struct KTiles {
        WideningGemm& gemm;

        template <class Release>
        TILECAST_DEVICE void multiply(int stage, Table table, bool is_first, Release release) const {
            gemm.multiply_k_tile<FastPath, width>(stage, table, is_first, [&] {
                if (!is_first) release();
            });
        }

        template <class Release>
        TILECAST_DEVICE void finish(Release release) const {
            gemm.drain(release);
            gemm.restore_scale<FastPath>();
        }
    };

    /// Each K tile takes the narrowest instruction that covers the rows. It leaves none in flight, as ptxas
    /// would then serialise them all.
    template <bool FastPath>
    struct NarrowKTiles {
        WideningGemm& gemm;
        int rows;

        template <int Steps = narrow_steps, class Release>
        TILECAST_DEVICE void multiply(int stage, Table table, bool is_first, Release release) const {
            if constexpr (Steps > 1) {
                if (rows <= (Steps - 1) * width_step)
                    return multiply<Steps - 1>(stage, table, is_first, release);
            }
            gemm.multiply_k_tile<FastPath, smaller(Steps * width_step, width)>(stage, table, is_first, [] {});
            gemm.drain(release);
        }

        template <class Release>
        TILECAST_DEVICE void finish(Release /*release*/) const {
            gemm.restore_scale<FastPath>();
        }
    };

    /// It calls `after_previous()` once the K tile before has been read.
    template <bool FastPath, int Width, class AfterPrevious>
    TILECAST_DEVICE void multiply_k_tile(int stage, Table table, bool is_first,
                                         AfterPrevious after_previous) {
        Packed packed = read(stage, table, 0);
        TILECAST_UNROLL
        for (int slice = 0; slice < slices; ++slice) {
            Operand converted[stack][operands];
            for_each_pair(packed, slice, converted, [&](unsigned& pair, unsigned word, const auto& terms) {
                pair = Weights::template convert<scaled, FastPath>(word, own_byte_, terms);
            });
            if constexpr (Weights::has_outliers) correct_outliers(packed, slice, converted);
            if (slice + 1 < slices) packed = read(stage, table, slice + 1);
            TILECAST_UNROLL
            for (int at = 0; at < stack * operands; ++at)
                Wgmma::hold(converted[at / operands][at % operands]);
            if (queues) queue<Width>(converted, stage, slice, is_first);
            Wgmma::template wait<queues ? 1 : 0>();
            if (slice == 0) after_previous();
            if (!queues) queue<Width>(converted, stage, slice, is_first);
        }
    }

    template <class Release>
    TILECAST_DEVICE void drain(Release release) {
        Wgmma::template wait<0>();
        this->hold_accumulators();
        release();
    }

    template <bool FastPath>
    TILECAST_DEVICE void restore_scale() {
        constexpr float shortfall = Weights::template remaining_factor<scaled, FastPath>;
        if constexpr (shortfall != 1) this->map([](float x) { return x * shortfall; });
    }

    template <int Width>
    TILECAST_DEVICE void queue(const Operand (&converted)[stack][operands], int stage, int slice,
                               bool is_first) {
        this->hold_accumulators();
        Wgmma::fence();
        TILECAST_UNROLL
        for (int j = 0; j < operands; ++j) {
            const int k = slice * slice_depth + j * Wgmma::shape.k;
            TILECAST_UNROLL
            for (int i = 0; i < stack; ++i) {
                Wgmma::template multiply<Base::Second::major, Width>(
                    this->sums(i, 0), converted[i][j], this->second_descriptor(stage, k), !is_first || k > 0);
            }
        }
        Wgmma::commit();
    }

    /// The four lanes of a row all read its whole vectors.
    TILECAST_DEVICE Packed read(int stage, Table table, int slice) const {
        Packed packed;
        TILECAST_UNROLL
        for (int v = 0; v < slice_vectors; ++v) {
            const int byte = (slice * slice_vectors + v) * vector_bytes;
            const typename Tile::Panel panel{this->first_address(stage) +
                                             byte / Tile::line_bytes * Tile::panel_bytes};
            TILECAST_UNROLL
            for (int row = 0; row < 2 * stack; ++row) {
                packed.vectors[row / 2][row % 2][v] = arch::load_shared<Words<4>>(
                    panel.at(row_, byte % Tile::line_bytes, row / 2 * Wgmma::shape.m + row % 2 * 8));
            }
        }
        if constexpr (scaled) {
            const int first_row = this->first_b_row() + lane_id() / 4;
            TILECAST_UNROLL
            for (int at = 0; at < 2 * stack * slice_groups; ++at) {
                const int half = at % 2, i = at / 2 % stack, group = at / 2 / stack;
                packed.terms[i][half][group] = table.read(slice * slice_depth + group * scale_depth<Config>,
                                                          first_row + i * Wgmma::shape.m + half * 8);
            }
        }
        return packed;
    }

    /// Each of a lane's registers is a pair of neighbours along K, which is one byte of a word.
    template <class Each>
    static TILECAST_DEVICE void for_each_pair(const Packed& packed, int slice,
                                              Operand (&converted)[stack][operands], Each each) {
        TILECAST_UNROLL
        for (int at = 0; at < 2 * stack * slice_vectors; ++at) {
            const int half = at % 2, i = at / 2 % stack, v = at / 2 / stack;
            TILECAST_UNROLL
            for (int w = 0; w < 4; ++w) {
                const int group = (4 * v + w) * slice_groups / (4 * slice_vectors);
                const auto terms =
                    Weights::of_group(packed.terms[i][half][group], slice * slice_groups + group);
                each(converted[i][2 * v + w / 2][w % 2 * 2 + half], packed.vectors[i][half][v][w], terms);
            }
        }
    }

    static TILECAST_DEVICE void correct_outliers(const Packed& packed, int slice,
                                                 Operand (&converted)[stack][operands]) {
        unsigned all_terms = 0;
        TILECAST_UNROLL
        for (int at = 0; at < 2 * stack * slice_groups; ++at)
            all_terms |= packed.terms[at / 2 % stack][at % 2][at / 2 / stack];
        if (!TILECAST_RARELY(arch::in_any_lane(Weights::has_outlier(all_terms)))) return;
        for_each_pair(packed, slice, converted, [](unsigned& pair, unsigned, unsigned terms) {
            pair = Weights::corrected(pair, terms);
        });
    }

    const int row_ = warp_id() % arch::warpgroup_warps * Wgmma::warp_rows + lane_id() / 4;
    const unsigned own_byte_ = lane_id() % 4;
};

}  // namespace tilecast
