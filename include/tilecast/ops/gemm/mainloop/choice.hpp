// The types with which a Config's scales, a gate and a gather reach a pipeline, which knows of none of them.
#pragma once

#include <tilecast/ops/gemm/mainloop/block_scales.hpp>
#include <tilecast/ops/gemm/mainloop/column_factors.hpp>
#include <tilecast/ops/gemm/mainloop/dequantizing_loader.hpp>
#include <tilecast/ops/gemm/mainloop/microscaled_gemm.hpp>
#include <tilecast/ops/gemm/mainloop/packed_gemm.hpp>
#include <tilecast/ops/gemm/mainloop/traffic.hpp>

namespace tilecast {

template <class Config>
using BlockGemmOf =
    Either<has_block_scales<Config>, ScalingGemm<Config, BlockFactors<Config>>,
           Either<has_scales<Config, AccumulatorGroupScales>, ScalingGemm<Config, ColumnFactors<Config>>,
                  Either<has_scales<Config, InstructionScales>, MicroscaledGemm<Config>,
                         Either<has_packed_stage<Config>, PackedGemm<Config>, BlockGemm<Config>>>>>;

/// Only an A with K contiguous can be gathered.
template <class Config>
using SourceOfA = Either<Config::a_major == Major::k, MappedInput<OptionallyGatheredRows>, Input>;

template <class Config>
TILECAST_DEVICE SourceOfA<Config> source_of_a(const Input& a, [[maybe_unused]] const int32_t* gathered_rows) {
    if constexpr (Config::a_major == Major::k) {
        return map_rows(a, OptionallyGatheredRows{gathered_rows}, a.rows);
    } else {
        return a;
    }
}

struct ReadOnceOperand : GemmOperand {
    static constexpr bool is_read_once = true;
};

template <class Config>
using RowsOfB = Either<reads_b_once<Config>, ReadOnceOperand, GemmOperand>;

/// SwiGLU needs a B with K contiguous. Any other B is passed as a plain Input, without its row map.
template <class Config>
using SourceOfB =
    Either<has_group_scales<Config> && !has_packed_stage<Config>, GroupScaledOperand<RowsOfB<Config>>,
           Either<Config::b_major == Major::k, RowsOfB<Config>, Input>>;

}  // namespace tilecast
