#include "examples/timing.hpp"

#include <algorithm>
#include <chrono>

namespace tilecast::examples {
namespace {

using Work = std::function<void()>;

double gpu_milliseconds(const support::Stream& stream, const Work& work) {
    return support::time_us(stream, work) / 1e3;
}

double cpu_milliseconds(const support::Stream& stream, const Work& work) {
    stream.synchronize();
    const auto start = std::chrono::steady_clock::now();
    work();
    stream.synchronize();
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

int64_t rotating_copies(const Options& options, const Workload& workload) {
    constexpr size_t most_bytes = size_t{2} << 30;
    const auto fitting = static_cast<int64_t>(
        most_bytes / std::max<size_t>(1, workload.a.values.pitch() + workload.b.values.pitch()));
    const int64_t runs = int64_t{options.warmup} + options.repeat;
    return std::max<int64_t>(1, std::min({int64_t{options.rotating_count}, runs, fitting}));
}

double milliseconds_per_run(const Options& options, const support::Stream& stream, const Work& enqueue) {
    const auto milliseconds = options.timer == "cpu" ? cpu_milliseconds : gpu_milliseconds;
    const support::DeviceBuffer eviction(options.flush_cache ? support::device().eviction_bytes : 0,
                                         "-flush_cache");
    for (int run = 0; run < options.warmup; ++run) enqueue();

    double total = 0;
    if (options.flush_cache) {
        for (int run = 0; run < options.repeat; ++run) {
            stream.fill(eviction.data(), 0, eviction.size());
            total += milliseconds(stream, enqueue);
        }
    } else {
        total = milliseconds(stream, [&] {
            for (int run = 0; run < options.repeat; ++run) enqueue();
        });
    }
    return total / options.repeat;
}

}  // namespace tilecast::examples
