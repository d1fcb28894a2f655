// A kernel that does nothing until the host lets it go.
#pragma once

#include <stdint.h>

namespace tilecast::support {

/// In host memory that the GPU maps.
struct SpinSignals {
    static constexpr int most_blocks = 1024;

    int released;
    int expired;  ///< a block gave up waiting
    int started[most_blocks];
};

/// Its parameters are a SpinSignals* and the uint64_t nanoseconds after which it gives up.
const void* spin_kernel();

}  // namespace tilecast::support
