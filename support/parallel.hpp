// A loop spread over the host's cores.
#pragma once

#include <cstdint>
#include <functional>

namespace tilecast::support {

/// Calls `body` for 0 to count - 1. `cost` is roughly the operations in one call: small loops get no threads.
void parallel_for(int64_t count, int64_t cost, const std::function<void(int64_t)>& body);

}  // namespace tilecast::support
