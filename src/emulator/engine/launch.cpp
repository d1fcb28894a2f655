#include "engine/launch.hpp"

#include "engine/block.hpp"
#include "engine/regions.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

namespace tilecast::emulator {
namespace {

/// Hands out blocks in order. So every block below a failed one has been started, and runs to its end,
/// and the lowest failure is the same however the threads are timed.
class Grid {
public:
    explicit Grid(const Launch& launch) : launch_(launch), regions_(*launch.kernel, launch.arguments) {}

    void work() {
        uint64_t index = next_++;
        if (index >= launch_.blocks) return;
        try {
            Block block(launch_, regions_);
            for (; index < launch_.blocks; index = next_++) block.run(static_cast<unsigned>(index));
        } catch (...) {
            next_ = launch_.blocks;
            const std::scoped_lock lock(mutex_);
            if (!failure_ || index < failed_index_) {
                failure_ = std::current_exception();
                failed_index_ = index;
            }
        }
    }

    void throw_failure() const {
        if (failure_) std::rethrow_exception(failure_);
    }

private:
    const Launch& launch_;
    Regions regions_;
    std::atomic<uint64_t> next_ = 0;
    std::mutex mutex_;
    std::exception_ptr failure_;
    uint64_t failed_index_ = 0;
};

unsigned thread_count(const Launch& launch) {
    static const unsigned cores = std::thread::hardware_concurrency();
    // Barriers are numbered as they are first reached, which takes one order of blocks.
    return launch.skipped_barrier != nullptr ? 1 : std::min(cores, launch.blocks);
}

}  // namespace

void run(const Launch& launch) {
    Grid grid(launch);
    std::vector<std::thread> threads;
    for (unsigned i = 1; i < thread_count(launch); ++i) {
        try {
            threads.emplace_back(&Grid::work, &grid);
        } catch (const std::exception&) {
            break;  // the threads that did start take all the blocks
        }
    }
    grid.work();
    for (std::thread& thread : threads) thread.join();
    grid.throw_failure();
}

}  // namespace tilecast::emulator
