// Timing as the flags ask for it.
#pragma once

#include <functional>

#include "examples/workload.hpp"

namespace tilecast::examples {

/// -rotating_count, but no more than there are runs or than fit in 2 GiB, which is past any cache.
int64_t rotating_copies(const Options& options, const Workload& workload);

/// The mean time of the timed runs. `enqueue` queues one run on `stream`.
double milliseconds_per_run(const Options& options, const support::Stream& stream,
                            const std::function<void()>& enqueue);

}  // namespace tilecast::examples
