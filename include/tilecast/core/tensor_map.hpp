// What the host tells Hopper's TMA about a matrix.
#pragma once

#include <stdint.h>

namespace tilecast {

/// The driver's CUtensorMap.
struct alignas(64) TensorMap {
    char bytes[128];
};

/// TMA loads boxes whose rows are as wide as the swizzle, which is at most this.
inline constexpr int box_row_bytes = 128;

/// A map's strides are below this many bytes.
inline constexpr int64_t largest_map_stride = int64_t{1} << 40;

/// A line is a contiguous row or column. A map has two dimensions: along a line, and from line to line. A
/// batched one has four: along a line, among the lines that a row map interleaves, from line to line, and
/// through the batch.
struct OperandMaps {
    TensorMap whole;  ///< for boxes of a full slab of lines
    TensorMap edge;   ///< for the shorter slab at the end of an operand whose lines are its rows
};

}  // namespace tilecast
