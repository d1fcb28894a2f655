// Describing a matrix to Hopper's copy engine.
#pragma once

#include <tilecast/core/arguments.hpp>
#include <tilecast/table.hpp>

namespace tilecast::TILECAST_BACKEND::gpu {

/// The maps that PanelFetch needs for tiles of `tile_rows` by `tile_depth`, which `sharers` blocks fetch
/// together. The operand's lines are aligned, and its elements have one byte or two.
tilecast_status make_operand_maps(const Matrix& operand, Major major, int tile_rows, int tile_depth,
                                  int sharers, OperandMaps& maps);

}  // namespace tilecast::TILECAST_BACKEND::gpu
