// The block GEMMs of Hopper's warpgroups: one for each kind of operand.
//
// A tile is run(), after which the sums may be read. That gives its `loop` something on which to call a
// multiply() for each step, with its stage and its table of scales, and then finish(). Between them they call
// `release()` once for each step's stage, in order, when nothing reads it any more.
#pragma once

#include <tilecast/block/warpgroup_sums.hpp>
#include <tilecast/block/widening_gemm.hpp>

namespace tilecast {

/// Multiplies straight from shared memory, and queues a step before the one ahead of it has finished.
template <class Config>
class QueuingGemm : public WarpgroupSums<Config> {
    using Sums = WarpgroupSums<Config>;

public:
    /// What a lane holds throughout a tile.
    static constexpr int registers = Sums::lane_sums;
    /// Whether multiply() returns before most of its step is done.
    static constexpr bool queues_a_step = true;
    /// Whether the warpgroup has nothing queued while it waits for its next stage.
    static constexpr bool idles_between_steps = false;

    TILECAST_DEVICE explicit QueuingGemm(unsigned first_stage) : Sums(first_stage) {}

    template <class Loop>
    TILECAST_DEVICE void run(const GemmArguments& /*arguments*/, Loop loop) {
        this->clear_sums();
        loop(*this);
    }

    template <class Release>
    TILECAST_DEVICE void multiply(int stage, NoStageScales /*table*/, bool is_first, Release release) {
        this->hold_sums();
        arch::begin_multiplies();
        TILECAST_UNROLL
        for (int k = 0; k < Config::block_tile.k; k += Sums::Instruction::depth) {
            TILECAST_UNROLL
            for (int i = 0; i < Sums::stack; ++i)
                this->issue(this->sums[i], Sums::offset_of(stage), i, k, !is_first || k > 0);
        }
        arch::commit_multiplies();
        arch::wait_for_multiplies<1>();
        if (!is_first) release();
    }

    template <class Release>
    TILECAST_DEVICE void finish(Release release) {
        arch::wait_for_multiplies<0>();
        this->hold_sums();
        release();
    }
};

/// For 8-bit floats, whose sums the instruction cuts short, and for block scales: it sums a little of K, and
/// that is scaled and added in fp32. While one warpgroup adds, the other has the matrix unit.
template <class Config>
class PromotingGemm : public WarpgroupSums<Config> {
    using Sums = WarpgroupSums<Config>;
    using Wgmma = typename Sums::Instruction;
    using Table = StageScales<Config>;

    /// A round is one instruction's rows, over the depth that it may sum.
    static constexpr int depth = Wgmma::promotion_depth, rounds = Config::block_tile.k / depth * Sums::stack;
    static constexpr int scale_registers = has_block_scales<Config> && Sums::swapped ? Wgmma::values / 2 : 0;
    /// With registers for two, a step's next round runs while the one before is added.
    static constexpr int in_flight =
        rounds > 1 && Sums::lane_sums + 2 * Wgmma::values + scale_registers <= 192 ? 2 : 1;

public:
    static constexpr bool queues_a_step = false, idles_between_steps = true;
    static constexpr int registers = Sums::lane_sums + in_flight * Wgmma::values + scale_registers;

    TILECAST_DEVICE explicit PromotingGemm(unsigned first_stage) : Sums(first_stage) {}

    template <class Loop>
    TILECAST_DEVICE void run(const GemmArguments& arguments, Loop loop) {
        TILECAST_UNROLL
        for (int i = 0; i < Sums::stack; ++i) this->sums[i] = {};
        if constexpr (has_block_scales<Config> && !Sums::swapped) {
            if (TILECAST_RARELY(arguments.b.gate_rows != 0)) return loop(Way<true>{*this});
        }
        loop(Way<false>{*this});
    }

private:
    /// A gate has a loop of its own. Without one, neighbouring sums share a scale, which the hardware keeps
    /// at hand while it reads the sums from alternate banks of registers.
    template <bool Gated>
    struct Way {
        PromotingGemm& gemm;

        template <class Release>
        TILECAST_DEVICE void multiply(int stage, Table table, bool /*is_first*/, Release release) const {
            gemm.multiply_step<Gated>(stage, table, release);
        }

        template <class Release>
        TILECAST_DEVICE void finish(Release /*release*/) const {}
    };

    template <bool Gated, class Release>
    TILECAST_DEVICE void multiply_step(int stage, Table table, Release release) {
        if constexpr (in_flight == 2) queue(stage, 0);
        TILECAST_UNROLL
        for (int round = 0; round < rounds; ++round) {
            auto& fresh = fresh_[round % in_flight];
            auto& sums = this->sums[round % Sums::stack];
            const int ahead = round + in_flight - 1;
            const auto queue_ahead = [&] {
                if (ahead < rounds) queue(stage, ahead);
            };
            const auto await = [&] {
                const bool one_follows = in_flight == 2 && ahead < rounds;
                one_follows ? arch::wait_for_multiplies<1>() : arch::wait_for_multiplies<0>();
                Wgmma::hold(fresh);
                if (round == rounds - 1) release();
            };
            if constexpr (has_block_scales<Config>) {
                // Reads are slow beside wgmma's, so they start before it, and nothing uses them until after.
                const Scales scales = read_scales(table, round / Sums::stack, round % Sums::stack);
                queue_ahead();
                arch::wave_barrier();
                await();
                add_scaled<Gated>(sums, fresh, scales);
            } else {
                queue_ahead();
                await();
                TILECAST_UNROLL
                for (int value = 0; value < Wgmma::values; ++value) sums[value] += fresh[value];
            }
        }
    }

    TILECAST_DEVICE void queue(int stage, int round) {
        auto& fresh = fresh_[round % in_flight];
        Wgmma::hold(fresh);
        arch::begin_multiplies();
        TILECAST_UNROLL
        for (int k = 0; k < depth; k += Wgmma::depth)
            this->issue(fresh, Sums::offset_of(stage), round % Sums::stack, round / Sums::stack * depth + k,
                        k > 0);
        arch::commit_multiplies();
    }

    /// One instruction's. A lane has two rows of A, and B's even and odd columns in each span; or, swapped, a
    /// quarter of A's rows and one scale of B.
    struct Scales {
        static constexpr int span = StageBlockScales<Config>::span;

        Floats<2> a[Sums::swapped ? Wgmma::values / 4 : 1];
        Floats<2> b[Sums::swapped ? 1 : Wgmma::width / span];

        TILECAST_DEVICE float of(int value, bool gated) const {
            return Sums::swapped ? a[value / 4][value % 2] * b[0][0]
                                 : a[0][value / 2 % 2] * b[value / (span / 2)][gated ? value % 2 : 0];
        }
    };

    /// Takes the values that share a scale together, and passes the scale through a yield between them.
    template <bool Gated, class Totals>
    static TILECAST_DEVICE void add_scaled(Totals& sums, const typename Wgmma::Sums& fresh,
                                           const Scales& scales) {
        constexpr int sets = Gated ? 2 : 1, sharers = Sums::swapped ? 1 : Scales::span / 4 / sets;
        TILECAST_UNROLL
        for (int group = 0; group < Wgmma::values / sharers; ++group) {
            // A span's values come in fours: an even and an odd column of one row, and then of the other.
            const auto value_of = [&](int sharer) {
                const int column = sharer * sets + group % sets, row = group / sets % 2;
                return Sums::swapped
                           ? group
                           : group / sets / 2 * (Scales::span / 2) + column / 2 * 4 + row * 2 + column % 2;
            };
            float scale = scales.of(value_of(0), Gated);
            TILECAST_UNROLL
            for (int sharer = 0; sharer < sharers; ++sharer) {
                if (sharer > 0 && sharer % arch::multiply_adds_per_yield == 0) arch::yield_on(scale);
                const int value = value_of(sharer);
                sums[value] = arch::multiply_add(static_cast<float>(fresh[value]), scale, sums[value]);
            }
        }
    }

    TILECAST_DEVICE Scales read_scales(Table table, int block, int i) const {
        static_assert(Wgmma::promotion_depth == scale_block);
        const int lane = lane_id(), down = i * Wgmma::height + Wgmma::sum_row(lane, 0);
        Scales scales;
        if constexpr (Sums::swapped) {
            scales.b[0][0] = arch::load_shared<float>(table.b_at(block, this->first_b_row() + down) +
                                                      down % 2 * sizeof(float));
            TILECAST_UNROLL
            for (int j = 0; j < Wgmma::values / 4; ++j)
                scales.a[j] = arch::load_shared<Floats<2>>(
                    table.a_at(block, this->first_a_row() + Wgmma::sum_column(lane, 4 * j)));
        } else {
            TILECAST_UNROLL
            for (int j = 0; j < 2; ++j)
                scales.a[0][j] =
                    arch::load_shared<float>(table.a_at(block, this->first_a_row() + down + 8 * j));
            TILECAST_UNROLL
            for (int j = 0; j < Wgmma::width / Scales::span; ++j)
                scales.b[j] = arch::load_shared<Floats<2>>(table.b_at(block, this->first_b_row()) +
                                                           j * sizeof(Floats<2>));
        }
        return scales;
    }

    typename Wgmma::Sums fresh_[in_flight];
};

template <class Config>
using WarpgroupGemm = Either<same_type<typename Config::B, int4x2>, WideningGemm<Config>,
                             Either<is_float8<typename Config::A> || has_block_scales<Config>,
                                    PromotingGemm<Config>, QueuingGemm<Config>>>;

}  // namespace tilecast
