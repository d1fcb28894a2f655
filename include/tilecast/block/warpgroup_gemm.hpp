// The block GEMMs of Hopper's warpgroups: one for each kind of operand.
//
// A tile is start(), a multiply() for each step, and finish(), after which the sums may be read. Between them
// they call `release()` once for each step's stage, in order, when nothing reads it any more.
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

    TILECAST_DEVICE explicit QueuingGemm(unsigned first_stage) : Sums(first_stage) {}

    TILECAST_DEVICE void start() {}

    template <class Release>
    TILECAST_DEVICE void multiply(unsigned stage, bool is_first, Release release) {
        this->hold_sums();
        arch::begin_multiplies();
        TILECAST_UNROLL
        for (int k = 0; k < Config::block_tile.k; k += Sums::Instruction::depth) {
            TILECAST_UNROLL
            for (int i = 0; i < Sums::stack; ++i) this->issue(this->sums[i], stage, i, k, !is_first || k > 0);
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

/// For 8-bit floats, whose sums the instruction cuts short: it sums a little of K, and that is added in fp32.
/// While one warpgroup adds, the other has the matrix unit.
template <class Config>
class PromotingGemm : public WarpgroupSums<Config> {
    using Sums = WarpgroupSums<Config>;
    using Wgmma = typename Sums::Instruction;

public:
    static constexpr int registers = Sums::lane_sums + Wgmma::values;

    TILECAST_DEVICE explicit PromotingGemm(unsigned first_stage) : Sums(first_stage) {}

    TILECAST_DEVICE void start() {
        TILECAST_UNROLL
        for (int i = 0; i < Sums::stack; ++i) this->sums[i] = {};
    }

    template <class Release>
    TILECAST_DEVICE void multiply(unsigned stage, bool /*is_first*/, Release release) {
        constexpr int depth = Wgmma::promotion_depth, rounds = Config::block_tile.k / depth * Sums::stack;
        TILECAST_UNROLL
        for (int round = 0; round < rounds; ++round) {
            const int i = round % Sums::stack, first = round / Sums::stack * depth;
            Wgmma::hold(fresh_);
            arch::begin_multiplies();
            TILECAST_UNROLL
            for (int k = 0; k < depth; k += Wgmma::depth) this->issue(fresh_, stage, i, first + k, k > 0);
            arch::commit_multiplies();
            arch::wait_for_multiplies<0>();
            Wgmma::hold(fresh_);
            if (round == rounds - 1) release();
            TILECAST_UNROLL
            for (int value = 0; value < Wgmma::values; ++value) this->sums[i][value] += fresh_[value];
        }
    }

    template <class Release>
    TILECAST_DEVICE void finish(Release /*release*/) {}

private:
    typename Wgmma::Sums fresh_;
};

template <class Config>
using WarpgroupGemm =
    Either<same_type<typename Config::B, int4x2>, WideningGemm<Config>,
           Either<is_float8<typename Config::A>, PromotingGemm<Config>, QueuingGemm<Config>>>;

}  // namespace tilecast
