// A ScalingGemm's factors for block scales.
#pragma once

#include <tilecast/ops/gemm/mainloop/scaling_gemm.hpp>

namespace tilecast {

template <class Config>
class BlockFactors : public ScaledBlocks<Config> {
    using Base = ScaledBlocks<Config>;
    using Instruction = typename Config::Instruction;
    using Base::blocks;
    static constexpr int lane_rows = Instruction::lane_rows, row_values = Instruction::values / lane_rows;
    /// So many MMAs across share a scale of B. With SwiGLU, the even and the odd columns each have their own.
    static constexpr int span = power_of_two_in(Base::Gemm::warp_columns, scale_block) / Instruction::shape.n;
    static constexpr int spans = Base::Gemm::across / span;
    static constexpr int a_count = Base::Gemm::down * lane_rows, b_count = 2 * spans;

public:
    struct Scales {
        float a[blocks][a_count], b[blocks][b_count];
    };

    TILECAST_DEVICE BlockFactors(const GemmOperand& a, const GemmOperand& b, const Work& work,
                                 const typename Base::Totals& tile, int along_k)
        : Base{along_k}, a_grid_(a.scales, b.scales), b_grid_(b.scales, a.scales) {
        const int lane = lane_id();
        TILECAST_UNROLL
        for (int at = 0; at < a_count; ++at)
            a_rows_[at] =
                a.scales.row_index(work.row + tile.row(lane, at / lane_rows, at % lane_rows * row_values));
        TILECAST_UNROLL
        for (int at = 0; at < b_count; ++at)
            b_rows_[at] = b.block_scale_index(work.column + tile.column(lane, at / 2 * span, at % 2));
    }

    TILECAST_DEVICE Scales load(int k_tile) const {
        Scales scales;
        TILECAST_UNROLL
        for (int block = 0; block < blocks; ++block) {
            const int k = this->k_of(k_tile, block);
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

    TILECAST_DEVICE Floats<2> of(int block, int i, int j, int value) const {
        return factors_[block][i * lane_rows + Instruction::lane_row(value)][j / span];
    }

private:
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

    Grid a_grid_, b_grid_;
    unsigned a_rows_[a_count], b_rows_[b_count];
    Floats<2> factors_[blocks][a_count][spans];  ///< of this K tile, for an even and an odd column
};

}  // namespace tilecast
