// Hopper's block GEMM for a preshuffled 16-bit B. block_gemm.hpp says how it is used.
#pragma once

#include <tilecast/block/warpgroup_gemm.hpp>
#include <tilecast/ops/gemm/hopper/stage_scales.hpp>
#include <tilecast/ops/gemm/preshuffled.hpp>

namespace tilecast {

template <class Config>
using PreshuffledTile =
    PanelTile<typename Config::B, Config::block_tile.n, Config::block_tile.k, Major::k,
              PreshuffledFormat::chunk_row_bytes, PreshuffledFormat{LaneOrder::words}.panel_rows()>;

/// wgmma reads B as it was preshuffled, where each 64 bytes of a row are a transposed 4 x 4 matrix of words.
/// A passes through registers, and gets the same order of K because each of a row's four lanes takes one
/// vector.
///
/// TMA is slow with lines of 64 bytes, so it copies two rows as one line. Its swizzle then differs from the
/// one that wgmma undoes in one bit, which exchanges neighbouring rows in every second group of eight.
template <class Config>
class PreshuffledGemm : public WarpgroupGemm<Config, fp32, PreshuffledTile<Config>> {
    using Base = WarpgroupGemm<Config, fp32, PreshuffledTile<Config>>;
    using Wgmma = typename Config::Instruction;
    using Tile = typename Base::TileA;
    static constexpr int stack = Base::down, chunk_bytes = PreshuffledFormat::chunk_row_bytes;
    static constexpr int chunks = Tile::length_bytes / chunk_bytes;
    static_assert(Config::lane_order == LaneOrder::words && Tile::major == Major::k && !Base::swapped);
    static_assert(Wgmma::shape.n % 16 == 0);

public:
    static constexpr bool queues_a_k_tile = false;
    static constexpr int registers = Base::lane_values + 8 * (stack * chunks + 1);

    TILECAST_DEVICE explicit PreshuffledGemm(unsigned first_stage) : Base(first_stage) {}

    template <class Loop>
    TILECAST_DEVICE void run(const GemmOperand& /*b*/, int /*rows*/, Loop loop) {
        this->clear();
        loop(*this);
    }

    /// It leaves nothing in flight. ptxas does not protect an operand that was merely moved into place, and
    /// would load the next K tile over it.
    template <class Release>
    TILECAST_DEVICE void multiply(int stage, NoStageScales /*scales*/, bool is_first, Release release) {
        typename Wgmma::A operands[2 * chunks][stack];
        TILECAST_UNROLL
        for (int at = 0; at < Tile::panels * stack; ++at) {
            const int panel = at / stack, i = at % stack;
            const Line upper = read(stage, panel, i * Wgmma::shape.m),
                       lower = read(stage, panel, i * Wgmma::shape.m + 8);
            TILECAST_UNROLL
            for (int j = 0; j < 4; ++j) {
                operands[4 * panel + j][i] = {upper.word(2 * j), lower.word(2 * j), upper.word(2 * j + 1),
                                              lower.word(2 * j + 1)};
                Wgmma::hold(operands[4 * panel + j][i]);
            }
        }
        this->hold_accumulators();
        Wgmma::fence();
        TILECAST_UNROLL
        for (int at = 0; at < 2 * chunks * stack; ++at) {
            const int j = at / stack, i = at % stack;
            Wgmma::template multiply<Major::k>(this->sums(i, 0), operands[j][i],
                                               this->second_descriptor(stage, j * Wgmma::shape.k),
                                               !is_first || j > 0);
        }
        Wgmma::commit();
        Wgmma::template wait<0>();
        this->hold_accumulators();
        release();
    }

    template <class Release>
    TILECAST_DEVICE void finish(Release /*release*/) {
        TILECAST_UNROLL
        for (int i = 0; i < stack; ++i) {
            const auto exchanged = this->sums(i, 0);
            TILECAST_UNROLL
            for (int value = 0; value < Wgmma::values; ++value)
                this->sums(i, 0)[value] = exchanged[value ^ (value / 4 % 2)];
        }
    }

private:
    /// A lane's vectors of the two chunks in a line of A. Odd rows read the second first, or they would meet
    /// the even rows in the same banks.
    struct Line {
        Words<4> vectors[2];
        bool is_odd;

        TILECAST_DEVICE unsigned word(int index) const {
            return is_odd ? vectors[1 - index / 4][index % 4] : vectors[index / 4][index % 4];
        }
    };

    TILECAST_DEVICE Line read(int stage, int panel, int down) const {
        const typename Tile::Panel lines{this->first_address(stage) + panel * Tile::panel_bytes};
        const auto chunk = [&](int turn) {
            return arch::load_shared<Words<4>>(
                lines.at(row_, (row_ % 2 ^ turn) * chunk_bytes + lane_id() % 4 * vector_bytes, down));
        };
        return {{chunk(0), chunk(1)}, row_ % 2 != 0};
    }

    const int row_ = warp_id() % arch::warpgroup_warps * Wgmma::warp_rows + lane_id() / 4;
};

}  // namespace tilecast
