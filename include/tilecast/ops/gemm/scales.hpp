// The kinds of scales that change along K, and so are applied in the main loop. A Config names one of them as
// its `Scales`, or has none.
#pragma once

#include <tilecast/core/number.hpp>

namespace tilecast {

/// An fp32 scale for each 1 x 128 block of A and each 128 x 128 block of B. They multiply accumulators.
struct BlockScales {
    static constexpr int depth = scale_block;
};

/// A scale for each `Depth` values in a row of a 4-bit B, and in int4 a zero point. They are applied as B is
/// converted.
template <int Depth>
struct GroupScales {
    static constexpr int depth = Depth;
};

/// B's E8M0 scales, where the MMA's operands lack their range: for MXFP8, in fp16, or in a bf16 whose
/// subnormals it flushes. They multiply accumulators.
struct AccumulatorGroupScales {
    static constexpr int depth = mxfp4x2::group;
};

/// The E8M0 scales of both A and B, which the MMA itself takes.
struct InstructionScales {
    static constexpr int depth = mxfp4x2::group;
};

/// MXFP4's weights reach 6 × 2^127, which overflows bf16. So kernels with a 16-bit A take each E8M0 for so
/// many times less, and the host multiplies alpha by this.
inline constexpr float e8m0_headroom = 4;

template <class Config, class Scales>
inline constexpr bool has_scales = requires { requires same_type<typename Config::Scales, Scales>; };
template <class Config>
inline constexpr bool has_block_scales = has_scales<Config, BlockScales>;
template <class Config>
inline constexpr bool has_group_scales =
    requires { requires has_scales<Config, GroupScales<Config::Scales::depth>>; };

/// How much of K one scale covers.
template <class Config>
inline constexpr int scale_depth = 0;
template <class Config>
    requires(Config::Scales::depth > 0)
inline constexpr int scale_depth<Config> = Config::Scales::depth;

}  // namespace tilecast
