// Hopper's block GEMM for 8-bit floats and for block scales. block_gemm.hpp says how it is used.
#pragma once

#include <tilecast/block/warpgroup_gemm.hpp>
#include <tilecast/ops/gemm/hopper/block_scale_ring.hpp>
#include <tilecast/ops/gemm/hopper/stage_scales.hpp>
#include <tilecast/ops/gemm/plain_variant.hpp>

namespace tilecast {

/// wgmma accumulates 128 of K at a time, and the result is scaled and added to a second set of accumulators
/// in fp32. That is needed even without scales, since wgmma keeps only about 14 bits with 8-bit floats. While
/// one warpgroup adds, the other has the tensor cores.
///
/// Whatever lies between the end of a round and the start of the next leaves them idle. So with scales, a K
/// tile's last round stays in flight, and the loop's own work runs in its shadow. Its addition comes last in
/// the loop, since ptxas lets only those multiply-adds yield the warp scheduler that follow a wgmma there.
template <class Config>
class PromotingGemm : public WarpgroupGemm<Config, fp32> {
    using Base = WarpgroupGemm<Config, fp32>;
    using Wgmma = typename Config::Instruction;
    static constexpr int stack = Base::down;
    using Table = Either<has_block_scales<Config>, BlockScaleTable<Config>, NoStageScales>;

    /// A round is the 64 rows of one wgmma, over as much of K as it may accumulate.
    static constexpr int depth = Wgmma::promotion_depth, rounds = Config::block_tile.k / depth * stack;
    static constexpr int scale_registers = has_block_scales<Config> && Base::swapped ? Wgmma::values / 2 : 0;
    /// With registers for two, the next round runs while the one before is added.
    static constexpr int in_flight =
        rounds % 2 == 0 && Base::lane_values + 2 * Wgmma::values + scale_registers <= Base::register_budget
            ? 2
            : 1;
    /// Without scales, the compiler would turn such a loop round so that it starts with the addition.
    static constexpr bool defers_last_round = in_flight == 1 && has_block_scales<Config>;
    /// A read of shared memory takes long while wgmma reads it too. So where the registers allow, a lane
    /// reads all its scales in a table at once.
    static constexpr bool holds_table = defers_last_round && !Base::swapped && Base::warpgroups == 2;

public:
    static constexpr bool queues_a_k_tile = false;
    static constexpr int registers = Base::lane_values + in_flight * Wgmma::values + scale_registers;

    TILECAST_DEVICE explicit PromotingGemm(unsigned first_stage) : Base(first_stage) {}

    template <class Loop>
    TILECAST_DEVICE void run(const GemmOperand& b, int rows, Loop loop) {
        this->clear();
        if constexpr (!Base::swapped && Config::warps.m > 1) {
            const int first_row = this->first_row - this->first_row % Wgmma::shape.m;
            if (TILECAST_RARELY(first_row >= rows)) return loop(Idle{});
        }
        // With two in flight, the first K tile adds these in place of a round before it.
        fresh_[in_flight - 1] = {};
        scales_ = {};
        if constexpr (has_block_scales<Config> && !Base::swapped && !is_plain_variant<Config>) {
            if (TILECAST_RARELY(b.gate_rows != 0)) return loop(KTiles<true>{*this});
        }
        loop(KTiles<false>{*this});
    }

private:
    /// For a warpgroup whose rows all lie past the end of the product or the group.
    struct Idle {
        template <class Release>
        TILECAST_DEVICE void multiply(int /*stage*/, Table /*table*/, bool /*is_first*/,
                                      Release release) const {
            release();
        }

        template <class Release>
        TILECAST_DEVICE void finish(Release /*release*/) const {}
    };

    /// SwiGLU has a loop of its own. Without it, neighbouring accumulators share a scale, which the hardware
    /// keeps at hand while it reads the accumulators from alternate banks of registers.
    template <bool Gated>
    struct KTiles {
        PromotingGemm& gemm;

        template <class Release>
        TILECAST_DEVICE void multiply(int stage, Table table, bool /*is_first*/, Release release) const {
            if constexpr (in_flight == 1) {
                start(stage, table, 0, [] {});
                add_last_round(release);
            } else {
                TILECAST_UNROLL
                for (int round = 0; round < rounds; ++round) {
                    if (round == 0) Wgmma::template wait<0>();  // for nothing, or ptxas adds a later one
                    gemm.queue(stage, round);
                    if (round > 0) Wgmma::template wait<1>();
                    gemm.add<Gated>((round + rounds - 1) % rounds);
                    gemm.read_scales<false>(table, round / stack, round % stack);
                }
                // With one of two sets in flight from one K tile to the next, ptxas would serialise all
                // instructions.
                Wgmma::template wait<0>();
                Wgmma::hold(gemm.fresh_[1]);
                release();
            }
        }

        /// Leaves the K tile's last round in flight. The stage before is released in the shadow of its first.
        template <class Release>
        TILECAST_DEVICE void start(int stage, Table table, int in_table, Release release) const {
            TILECAST_UNROLL
            for (int round = 0; round < rounds; ++round) {
                if (round > 0) {
                    Wgmma::template wait<0>();
                    gemm.add<Gated>(round - 1);
                }
                gemm.read_scales<holds_table && !Gated>(table, (in_table * rounds + round) / stack,
                                                        round % stack);
                gemm.queue(stage, round);  // after that read, which would wait for it
                if (round == 0) release();
            }
        }

        TILECAST_DEVICE void promote() const
            requires defers_last_round
        {
            add_last_round([] {});
        }

        template <class Release>
        TILECAST_DEVICE void add_last_round(Release release) const {
            Wgmma::template wait<0>();
            release();
            gemm.add<Gated>(rounds - 1);
        }

        template <class Release>
        TILECAST_DEVICE void finish(Release release) const {
            gemm.free_banks();
            if constexpr (defers_last_round) add_last_round(release);
            if constexpr (in_flight == 2) gemm.add<Gated>(rounds - 1);
        }
    };

    template <bool Gated>
    TILECAST_DEVICE void add(int round) {
        auto& fresh = fresh_[round % in_flight];
        auto& accumulators = this->sums(round % stack, 0);
        Wgmma::hold(fresh);
        if constexpr (has_block_scales<Config>) {
            add_scaled<Gated>(accumulators, fresh, scales_);
        } else {
            TILECAST_UNROLL
            for (int value = 0; value < Wgmma::values; ++value) accumulators[value] += fresh[value];
        }
    }

    /// An accumulator should lie in the other register bank than the value that is added to it, and the
    /// epilogue's vectors would tie it to the same one. So each passes through an instruction after the main
    /// loop. An addition after the loop does that for its own.
    TILECAST_DEVICE void free_banks() {
        constexpr int added_later = in_flight == 2 || defers_last_round ? 1 : 0;
        TILECAST_UNROLL
        for (int at = 0; at < (stack - added_later) * Wgmma::values; ++at) {
            float& accumulator = this->sums(at / Wgmma::values, 0)[at % Wgmma::values];
            accumulator = arch::in_new_register(accumulator);
        }
    }

    TILECAST_DEVICE void queue(int stage, int round) {
        auto& fresh = fresh_[round % in_flight];
        Wgmma::hold(fresh);
        Wgmma::fence();
        TILECAST_UNROLL
        for (int k = 0; k < depth; k += Wgmma::shape.k)
            this->issue(fresh, stage, round % stack, round / stack * depth + k, k > 0);
        Wgmma::commit();
    }

    /// One instruction's. A lane has two rows of A, and B's even and odd columns in each span; or, swapped, a
    /// quarter of A's rows and one scale of B.
    struct Scales {
        static constexpr int span = BlockScaleTable<Config>::span;

        Floats<2> a[Base::swapped ? Wgmma::values / 4 : 1];
        Floats<2> b[Base::swapped ? 1 : Wgmma::shape.n / span];

        TILECAST_DEVICE float of(int value, bool gated) const {
            return Base::swapped ? a[value / 4][value % 2] * b[0][0]
                                 : a[0][value / 2 % 2] * b[value / (span / 2)][gated ? value % 2 : 0];
        }
    };

    /// Takes the values that share a scale together, and passes the scale through a yield between them.
    template <bool Gated, class Totals>
    static TILECAST_DEVICE void add_scaled(Totals& accumulators, const typename Wgmma::Accumulators& fresh,
                                           const Scales& scales) {
        constexpr int sets = Gated ? 2 : 1, sharers = Base::swapped ? 1 : Scales::span / 4 / sets;
        TILECAST_UNROLL
        for (int group = 0; group < Wgmma::values / sharers; ++group) {
            // A span's values come in fours: an even and an odd column of one row, and then of the other.
            const auto value_of = [&](int sharer) {
                const int column = sharer * sets + group % sets, row = group / sets % 2;
                return Base::swapped
                           ? group
                           : group / sets / 2 * (Scales::span / 2) + column / 2 * 4 + row * 2 + column % 2;
            };
            float scale = scales.of(value_of(0), Gated);
            TILECAST_UNROLL
            for (int sharer = 0; sharer < sharers; ++sharer) {
                if (sharer > 0 && sharer % arch::multiply_adds_per_yield == 0) arch::yield_on(scale);
                const int value = value_of(sharer);
                accumulators[value] =
                    arch::multiply_add(static_cast<float>(fresh[value]), scale, accumulators[value]);
            }
        }
    }

    /// For the i-th wgmma down, in a table's `block`. With `Held`, blocks come in order from the first.
    template <bool Held>
    TILECAST_DEVICE void read_scales([[maybe_unused]] Table table, [[maybe_unused]] int block,
                                     [[maybe_unused]] int i) {
        static_assert(Wgmma::promotion_depth == scale_block);
        constexpr int spans = Wgmma::shape.n / Scales::span;
        [[maybe_unused]] const auto a_row = [&](int down, int j) {
            return this->first_a_row() + down * Wgmma::shape.m + Wgmma::sum_row(lane_id(), 2 * j);
        };
        if constexpr (Held) {
            if (block == 0 && i == 0) {
                TILECAST_UNROLL
                for (int j = 0; j < 2 * stack; ++j)
                    held_.a[j] = arch::load_shared<Blocks>(table.a_at(0, a_row(j / 2, j % 2)));
                TILECAST_UNROLL
                for (int j = 0; j < spans; ++j)
                    held_.b[j] = arch::load_shared<Blocks>(table.b_at(0, this->first_b_row(), 0) +
                                                           2 * j * Table::row_bytes);
            }
            scales_.a[0] = {held_.a[2 * i][block], held_.a[2 * i + 1][block]};
            TILECAST_UNROLL
            for (int j = 0; j < spans; ++j) scales_.b[j][0] = held_.b[j][block];
        } else if constexpr (has_block_scales<Config> && Base::swapped) {
            const int lane = lane_id(), down = i * Wgmma::shape.m + Wgmma::sum_row(lane, 0);
            scales_.b[0][0] =
                arch::load_shared<float>(table.b_at(block, this->first_b_row() + down, down % 2));
            TILECAST_UNROLL
            for (int j = 0; j < Wgmma::values / 4; ++j)
                scales_.a[j] = arch::load_shared<Floats<2>>(
                    table.a_at(block, this->first_a_row() + Wgmma::sum_column(lane, 4 * j)));
        } else if constexpr (has_block_scales<Config>) {
            TILECAST_UNROLL
            for (int j = 0; j < 2; ++j)
                scales_.a[0][j] = arch::load_shared<float>(table.a_at(block, a_row(i, j)));
            TILECAST_UNROLL
            for (int j = 0; j < 2 * spans; ++j)
                scales_.b[j / 2][j % 2] = arch::load_shared<float>(table.b_at(block, this->first_b_row(), 0) +
                                                                   j * Table::row_bytes);
        }
    }

    using Blocks = Floats<BlockScaleTable<Config>::blocks>;
    struct {
        Blocks a[2 * stack], b[Base::swapped ? 1 : Wgmma::shape.n / Scales::span];
    } held_;
    typename Wgmma::Accumulators fresh_[in_flight];
    Scales scales_;  ///< of the round that is added next
};

}  // namespace tilecast
