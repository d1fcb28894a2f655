// A caller's layer, checked and with its defaults filled in.
#pragma once

#include <tilecast/core/matrix.hpp>
#include <tilecast/table.hpp>

namespace tilecast::TILECAST_BACKEND {

struct Layer {
    tilecast_moe_layer given;
    Matrix x, out;
    Matrix ids;  ///< one row of all slots
    Matrix weights;

    int slots() const { return ids.columns; }
};

/// Checks all but the experts' weights, which their products do, and the memory behind the pointers.
tilecast_status read_layer(const tilecast_moe_layer* given, Layer& layer);

/// Checks that the memory is there, and that `out` and the workspace overlap nothing that was read above.
tilecast_status check_memory(const Layer& layer);

}  // namespace tilecast::TILECAST_BACKEND
