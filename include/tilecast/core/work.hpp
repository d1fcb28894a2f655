// A block's share of the product.
#pragma once

#include <tilecast/core/compiler.hpp>

namespace tilecast {

struct Work {
    int row, column;  ///< the corner of its tile of C
    int first_step;   ///< of the K loop
    int steps;        ///< at least 1
    int part;         ///< which of split-K's partial sums it adds up

    /// The same in C's transpose.
    TILECAST_HOST_DEVICE Work turned() const { return {column, row, first_step, steps, part}; }
};

}  // namespace tilecast
