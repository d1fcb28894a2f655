// The block GEMM for block scales. The accumulators of each 128 of K are multiplied by their scales, and
// added to a second set of accumulators.
#pragma once

#include <tilecast/block/block_gemm.hpp>
#include <tilecast/ops/gemm/mainloop/scale_queue.hpp>
#include <tilecast/ops/gemm/operand.hpp>
#include <tilecast/ops/gemm/scales.hpp>

namespace tilecast {

/// Each MMA's result is scaled soon after it is complete, in the shadow of the next MMAs. So with a warp tile
/// as deep as the K tile, the first set of accumulators takes only a few registers.
template <class Config>
class BlockScaledGemm : public BlockGemm<Config> {
    using Base = BlockGemm<Config>;
    static_assert(scale_block % Base::warp_depth == 0 ||
                  (Base::warp_depth % scale_block == 0 && scale_block % Config::warp_tile.k == 0));

public:
    using Instruction = typename Config::Instruction;
    using Base::across, Base::bursts, Base::down;
    using Result = AccumulatorTile<Instruction, down, across, fp32>;

    TILECAST_DEVICE BlockScaledGemm(const GemmOperand& a, const GemmOperand& b, const Work& work)
        : Base(a, b, work),
          totals_{this->first_row, this->first_column},
          a_grid_(a.scales, b.scales),
          b_grid_(b.scales, a.scales),
          queue_(work) {
        const int lane = lane_id();
        TILECAST_UNROLL
        for (int at = 0; at < a_count; ++at)
            a_rows_[at] =
                a.scales.row_index(work.row + totals_.row(lane, at / lane_rows, at % lane_rows * row_values));
        TILECAST_UNROLL
        for (int at = 0; at < b_count; ++at)
            b_rows_[at] = b.block_scale_index(work.column + totals_.column(lane, at / 2 * span, at % 2));
        queue_.start(*this);
    }

    TILECAST_DEVICE const Result& result() const { return totals_; }

    TILECAST_DEVICE void multiply_burst(const typename Base::Slice& slice, int index, int burst) {
        Base::multiply_burst(slice, index, burst);
        if (burst >= lag) add_if_complete(index, burst - lag);
        TILECAST_UNROLL
        for (int rest = bursts - lag; rest < bursts; ++rest) {
            if (burst == bursts - 1) add_if_complete(index, rest);
        }
    }

    TILECAST_DEVICE void prefetch(int slot = 0) { queue_.prefetch(*this, slot); }
    TILECAST_DEVICE void end_k_tile(int slot = 0) { queue_.end_k_tile(*this, slot); }

    TILECAST_DEVICE void pin_accumulators() {
        TILECAST_UNROLL
        for (int at = 0; at < down * across; ++at) arch::settle(totals_.sums(at / across, at % across));
    }

private:
    static constexpr int lane_rows = Instruction::lane_rows, row_values = Instruction::values / lane_rows;
    /// So many MMAs across share a scale of B. With SwiGLU, the even and the odd columns each have their own.
    static constexpr int span = power_of_two_in(Base::warp_columns, scale_block) / Instruction::shape.n;
    static constexpr int spans = across / span, a_count = down * lane_rows, b_count = 2 * spans;
    static constexpr int depth = smaller(Base::warp_depth, scale_block), blocks = Base::warp_depth / depth;
    /// The bursts between an MMA and the use of its result. None of them may add to the same accumulators.
    static constexpr int lag = down * across >= 8 && Base::slice_depth <= scale_block ? 2 : 0;

    struct Scales {
        float a[blocks][a_count], b[blocks][b_count];
    };
    friend ScaleQueue<Config, Scales>;

    /// An operand without scales reads the other's first in their place, which spares the main loop a branch.
    struct Grid {
        ScaleGrid grid;
        bool given;

        TILECAST_DEVICE Grid(const ScaleGrid& own, const ScaleGrid& other)
            : grid(own), given(own.data != nullptr) {
            if (!given) grid.data = other.data;
        }
        TILECAST_DEVICE float load(unsigned row_index, unsigned k) const {
            const unsigned column = smaller<unsigned>(k / scale_block, grid.columns - 1);
            return arch::load_global<float>(grid.data +
                                            sizeof(float) * (row_index + column * grid.column_stride));
        }
        TILECAST_DEVICE float scale(float loaded) const { return given ? loaded : 1; }
    };

    TILECAST_DEVICE Scales load(int k_tile) const {
        Scales scales;
        TILECAST_UNROLL
        for (int block = 0; block < blocks; ++block) {
            const int k = k_tile * Config::block_tile.k + this->k_warp * Base::warp_depth + block * depth;
            TILECAST_UNROLL
            for (int at = 0; at < a_count; ++at) scales.a[block][at] = a_grid_.load(a_rows_[at], k);
            TILECAST_UNROLL
            for (int at = 0; at < b_count; ++at) scales.b[block][at] = b_grid_.load(b_rows_[at], k);
        }
        return scales;
    }

    /// The factors are settled before the registers that their scales came in are loaded again.
    TILECAST_DEVICE void take(const Scales& loaded) {
        TILECAST_UNROLL
        for (int at = 0; at < blocks * a_count * spans; ++at) {
            const int block = at / spans / a_count, row = at / spans % a_count, pair = at % spans;
            const float a = a_grid_.scale(loaded.a[block][row]);
            Floats<2>& factors = factors_[block][row][pair];
            factors = Floats<2>{a * b_grid_.scale(loaded.b[block][2 * pair]),
                                a * b_grid_.scale(loaded.b[block][2 * pair + 1])};
            arch::settle(factors);
        }
    }

    TILECAST_DEVICE void add_if_complete(int index, int burst) {
        const auto [i, j, k] = Base::place_of(burst);
        const int end = index * Base::slice_depth + (k + 1) * Config::warp_tile.k, block = end / depth - 1;
        if (end % depth != 0) return;
        auto& fresh = this->sums(i, j);
        auto& totals = totals_.sums(i, j);
        TILECAST_UNROLL
        for (int value = 0; value < Instruction::values; value += 2) {
            const Floats<2> factors = factors_[block][i * lane_rows + Instruction::lane_row(value)][j / span];
            const Floats<2> pair = arch::multiply_add(
                Floats<2>{static_cast<float>(fresh[value]), static_cast<float>(fresh[value + 1])}, factors,
                Floats<2>{totals[value], totals[value + 1]});
            totals[value] = pair[0];
            totals[value + 1] = pair[1];
        }
        arch::settle(totals);  // or the additions sink to the end of the K tile
        fresh = typename Instruction::Accumulators{};
    }

    Result totals_;
    Grid a_grid_, b_grid_;
    ScaleQueue<Config, Scales> queue_;
    unsigned a_rows_[a_count], b_rows_[b_count];
    Floats<2> factors_[blocks][a_count][spans];  ///< of this K tile, for an even and an odd column
};

}  // namespace tilecast
