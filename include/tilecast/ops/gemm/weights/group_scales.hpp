// The scale of one group of a 4-bit B. Each format's type has these members:
//
//   bytes                 its size in memory
//   at(grid, index)       starts to load it
//   load(grid, index)     the same for a main loop, with no branch
//   dequantizer<To>()     stands in for Widen on the group's weights
#pragma once

#include <tilecast/ops/gemm/weights/float4_scale.hpp>
#include <tilecast/ops/gemm/weights/int4_scale.hpp>

namespace tilecast {

template <class B>
using GroupScale = Either<is_float4<B>, ByteScale<B>, Int4Scale>;
template <class B, class To>
using Dequantizer = Either<is_float4<B>, Float4Dequantize<To>, Int4Dequantize<To>>;

/// How many groups have a part of one vector of B.
template <class B>
inline constexpr int groups_in_vector = same_type<B, nvfp4x2> ? 2 * vector_bytes / nvfp4x2::group : 1;

/// ScaleGrid::k_index() for a main loop. Fused with the addition of the row's index, it would read a second
/// register, perhaps one that is loading.
TILECAST_DEVICE unsigned settled_k_index(const ScaleGrid& grid, int k) {
    unsigned index = grid.k_index(k);
    arch::settle(index);
    return index;
}

}  // namespace tilecast
