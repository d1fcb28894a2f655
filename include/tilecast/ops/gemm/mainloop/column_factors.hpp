// A ScalingGemm's factors for AccumulatorGroupScales: one for each column and group.
#pragma once

#include <tilecast/ops/gemm/mainloop/scaling_gemm.hpp>
#include <tilecast/ops/gemm/weights/group_scales.hpp>

namespace tilecast {

/// The lanes share out the loads of a warp's columns, and get those of their accumulators by shuffles.
template <class Config>
class ColumnFactors : public ScaledBlocks<Config> {
    using Base = ScaledBlocks<Config>;
    using Instruction = typename Config::Instruction;
    using Scale = ByteScale<typename Config::B>;
    using Base::blocks;
    static constexpr int loads = ceil_div(Base::Gemm::warp_columns, arch::wave_size);

public:
    struct Scales {
        Scale each[blocks][loads];
    };

    TILECAST_DEVICE ColumnFactors(const GemmOperand& /*a*/, const GemmOperand& b, const Work& work,
                                  const typename Base::Totals& tile, int along_k)
        : Base{along_k}, grid_(b.scales) {
        TILECAST_UNROLL
        for (int at = 0; at < loads; ++at) {
            const int column = work.column + tile.first_column + at * arch::wave_size + lane_id();
            rows_[at] = grid_.row_index(b.row_map()(column));
        }
    }

    TILECAST_DEVICE Scales load(int k_tile) const {
        Scales scales;
        TILECAST_UNROLL
        for (int block = 0; block < blocks; ++block) {
            const unsigned k_index = settled_k_index(grid_, this->k_of(k_tile, block));
            TILECAST_UNROLL
            for (int at = 0; at < loads; ++at)
                scales.each[block][at] = Scale::load(grid_, rows_[at] + k_index);
        }
        return scales;
    }

    /// The values are settled before the registers that they came in are loaded again.
    TILECAST_DEVICE void take(const Scales& loaded) {
        TILECAST_UNROLL
        for (int at = 0; at < blocks * loads; ++at)
            arch::settle(own_[at / loads][at % loads] = loaded.each[at / loads][at % loads].value());
    }

    /// In each column of MMAs the first row comes first, and the others reuse its shuffles.
    TILECAST_DEVICE Floats<2> of(int block, int i, int j, int value) {
        const int first = j * Instruction::shape.n;
        const auto shuffled = [&](int at) TILECAST_INLINE {
            return arch::shuffle(own_[block][first / arch::wave_size],
                                 first % arch::wave_size + Instruction::sum_column(lane_id(), at));
        };
        if (i == 0) factors_[j][value / 2] = Floats<2>{shuffled(value), shuffled(value + 1)};
        return factors_[j][value / 2];
    }

private:
    const ScaleGrid& grid_;
    unsigned rows_[loads];
    float own_[blocks][loads];
    Floats<2> factors_[Base::Gemm::across][Instruction::values / 2];
};

}  // namespace tilecast
