// Describing a matrix to Hopper's copy engine.
#pragma once

#include <tilecast/core/arguments.hpp>
#include <tilecast/table.hpp>

namespace tilecast::TILECAST_BACKEND::gpu {

/// For swizzled boxes of `box_rows` by box_row_bytes. The matrix has aligned rows.
tilecast_status make_tensor_map(const Matrix& matrix, int box_rows, TensorMap& map);

}  // namespace tilecast::TILECAST_BACKEND::gpu
