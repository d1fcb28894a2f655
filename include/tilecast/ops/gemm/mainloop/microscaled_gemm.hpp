// The block GEMM for an MMA that takes the E8M0 scales of both its operands.
#pragma once

#include <tilecast/block/block_gemm.hpp>
#include <tilecast/ops/gemm/mainloop/scale_queue.hpp>
#include <tilecast/ops/gemm/weights/group_scales.hpp>

namespace tilecast {

/// For each MMA, a lane gives the scale of its row and of the group of K that its place in the wave names.
template <class Config>
class MicroscaledGemm : public BlockGemm<Config> {
    using Base = BlockGemm<Config>;

public:
    using Instruction = typename Config::Instruction;
    using Base::across, Base::down;

    TILECAST_DEVICE MicroscaledGemm(const GemmOperand& a, const GemmOperand& b, const Work& work)
        : Base(a, b, work), a_grid_(a.scales), b_grid_(b.scales), queue_(work) {
        const int row = Instruction::operand_row(lane_id());
        TILECAST_UNROLL
        for (int i = 0; i < down; ++i)
            rows_[i] = a_grid_.row_index(work.row + this->first_row + i * Instruction::shape.m + row);
        TILECAST_UNROLL
        for (int j = 0; j < across; ++j)
            rows_[down + j] = b_grid_.row_index(
                b.row_map()(work.column + this->first_column + j * Instruction::shape.n + row));
        queue_.start(*this);
    }

    TILECAST_DEVICE void multiply_burst(const typename Base::Slice& slice, int index, int burst) {
        constexpr int count = Base::Warp::count / Base::Warp::bursts;
        const auto [i, j, k] = Base::place_of(burst);
        TILECAST_UNROLL
        for (int at = k * count; at < (k + 1) * count; ++at) {
            const int step = index * Base::Warp::count + at;
            Instruction::multiply(this->sums(i, j), slice.a[i].operands[at], slice.b[j].operands[at],
                                  packed_[i][step / 4], packed_[down + j][step / 4], step % 4);
        }
    }

    TILECAST_DEVICE void prefetch(int slot = 0) { queue_.prefetch(*this, slot); }
    TILECAST_DEVICE void end_k_tile(int slot = 0) { queue_.end_k_tile(*this, slot); }

private:
    static constexpr int steps = Base::warp_depth / Instruction::shape.k;  ///< MMAs along a K tile

    /// A's rows, and then B's.
    struct Scales {
        unsigned bytes[down + across][steps];
    };
    friend ScaleQueue<Config, Scales>;

    TILECAST_DEVICE Scales load(int k_tile) const {
        Scales scales;
        const int first_k = k_tile * Config::block_tile.k + this->k_warp * Base::warp_depth +
                            Instruction::operand_group(lane_id()) * scale_depth<Config>;
        TILECAST_UNROLL
        for (int step = 0; step < steps; ++step) {
            const int k = first_k + step * Instruction::shape.k;
            const unsigned of_a = settled_k_index(a_grid_, k), of_b = settled_k_index(b_grid_, k);
            TILECAST_UNROLL
            for (int row = 0; row < down + across; ++row) {
                scales.bytes[row][step] = arch::load_global<uint8_t>(
                    row < down ? a_grid_.data + (rows_[row] + of_a) : b_grid_.data + (rows_[row] + of_b));
            }
        }
        return scales;
    }

    /// They are settled before the registers that they came in are loaded again. Each goes by way of a word's
    /// top, as in ByteScale::value().
    TILECAST_DEVICE void take(const Scales& loaded) {
        TILECAST_UNROLL
        for (int at = 0; at < (down + across) * steps; ++at) {
            const int row = at / steps, step = at % steps, shift = 8 * (step % 4);
            unsigned& word = packed_[row][step / 4];
            word = arch::pick_bytes(shift == 0 ? 0 : word, loaded.bytes[row][step] << 24,
                                    0x03020100 | 7U << shift);
            if (step % 4 == 3 || step == steps - 1) arch::settle(word);
        }
    }

    const ScaleGrid &a_grid_, &b_grid_;
    ScaleQueue<Config, Scales> queue_;
    unsigned rows_[down + across];
    unsigned packed_[down + across][ceil_div(steps, 4)];  ///< this K tile's, four steps to a word
};

}  // namespace tilecast
