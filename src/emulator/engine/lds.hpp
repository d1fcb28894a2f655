// A block's LDS, with the history of accesses that shows races, reads of unwritten bytes and early uses of
// asynchronous loads.
#pragma once

#include <tilecast/arch/emulator/engine.hpp>

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace tilecast::emulator {

class Lds {
public:
    Lds(int threads, int wave_size, size_t capacity);

    /// Forgets everything, for a new block.
    void clear();
    void allocate(unsigned bytes);

    const std::byte* read(int lane, unsigned address, unsigned bytes, Where where);
    std::byte* write(int lane, unsigned address, unsigned bytes, Where where);

    /// An asynchronous load may write at any time from its start to the wait that finishes it. So nothing may
    /// touch its bytes in between, and afterwards it counts as a write by its lane at that wait.
    static constexpr unsigned load_bytes = 16;
    std::byte* start_load(int lane, unsigned address, Where where);
    /// All of the lane's but the latest `in_flight`.
    void finish_loads(int lane, size_t in_flight);

    /// Order the accesses so far before those to come: all of them, or one wave's among themselves.
    void order_block() { block_barrier_time_ = ++time_; }
    void order_wave(int wave) { wave_barrier_times_[wave] = ++time_; }

private:
    static constexpr uint64_t unfinished = UINT64_MAX;  ///< the time of a load in flight

    struct Access {
        const char* file = nullptr;
        int line = 0;
        uint16_t lane = 0;
        uint16_t wave = 0;
        uint64_t time = 0;  ///< 0 if there has been no access
    };

    /// Two reads stand for all: if any read races with a later write, then one of these does.
    struct History {
        Access write, read, other_read;
    };

    static void check_finished(const Access& write, const char* verb, unsigned address, unsigned bytes);
    [[nodiscard]] Access access_by(int lane, Where where) const;
    [[nodiscard]] bool unordered(const Access& earlier, const Access& now) const;
    std::span<History> histories(const char* verb, unsigned address, unsigned bytes);
    void split_cells(int shift);

    int wave_size_;
    size_t capacity_;
    std::vector<std::byte> memory_;

    /// One history serves a cell of 2^shift bytes: the narrowest access that the block has made.
    int cell_shift_ = 0;
    std::vector<History> histories_;

    std::vector<std::vector<unsigned>> loads_;  ///< the addresses of each lane's in flight, oldest first

    uint64_t time_ = 0;  ///< counts barriers of both kinds
    uint64_t block_barrier_time_ = 0;
    std::vector<uint64_t> wave_barrier_times_;
};

}  // namespace tilecast::emulator
