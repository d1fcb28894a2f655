#include "support/parallel.hpp"

#include <algorithm>
#include <future>
#include <thread>
#include <vector>

namespace tilecast::support {

void parallel_for(int64_t count, int64_t cost, const std::function<void(int64_t)>& body) {
    constexpr int64_t cost_of_a_thread = 1 << 18;
    static const int64_t cores = std::max(1U, std::thread::hardware_concurrency());
    const int64_t parts = std::clamp<int64_t>(std::min(count, count * cost / cost_of_a_thread), 1, cores);
    const auto run_part = [&](int64_t part) {
        for (int64_t i = count * part / parts; i < count * (part + 1) / parts; ++i) body(i);
    };
    std::vector<std::future<void>> others;
    for (int64_t part = 1; part < parts; ++part)
        others.push_back(std::async(std::launch::async, run_part, part));
    run_part(0);
    for (std::future<void>& other : others) other.get();
}

}  // namespace tilecast::support
