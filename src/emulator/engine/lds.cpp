#include "engine/lds.hpp"

#include "engine/finding.hpp"

#include <bit>

namespace tilecast::emulator {
namespace {

constexpr int widest_shift = 4;

}  // namespace

Lds::Lds(int threads, int wave_size, size_t capacity)
    : wave_size_(wave_size),
      capacity_(capacity),
      loads_(threads),
      wave_barrier_times_((threads + wave_size - 1) / wave_size) {}

void Lds::clear() {
    memory_.clear();
    histories_.clear();
    for (std::vector<unsigned>& loads : loads_) loads.clear();
    cell_shift_ = widest_shift;
    order_block();
}

void Lds::allocate(unsigned bytes) {
    if (bytes == memory_.size()) return;  // each lane asks
    if (!memory_.empty()) report("second LDS allocation: ", bytes, " bytes after ", memory_.size());
    if (bytes > capacity_) report("too much LDS: ", bytes, " bytes, and the device has ", capacity_);
    memory_.resize(bytes);
    histories_.resize((bytes >> cell_shift_) + 1);
}

const std::byte* Lds::read(int lane, unsigned address, unsigned bytes, Where where) {
    const Access now = access_by(lane, where);
    for (History& history : histories("read", address, bytes)) {
        const Access& write = history.write;
        check_finished(write, "read", address, bytes);
        if (write.time == 0) {
            report("read of unwritten LDS: ", bytes, " bytes at address ", address,
                   ", of which nothing has written byte ", (&history - histories_.data()) << cell_shift_);
        }
        if (unordered(write, now)) {
            report("race on LDS: read of ", bytes, " bytes at address ", address,
                   ", with no barrier since lane ", write.lane, " wrote there at ",
                   Where(write.file, write.line));
        }
        // A read by another wave outlasts this wave's barriers, so none of this wave's may displace it.
        const bool keep_other = history.read.wave == now.wave && history.other_read.wave != now.wave &&
                                unordered(history.other_read, now);
        if (!keep_other && unordered(history.read, now)) history.other_read = history.read;
        history.read = now;
    }
    return &memory_[address];
}

std::byte* Lds::write(int lane, unsigned address, unsigned bytes, Where where) {
    const Access now = access_by(lane, where);
    for (History& history : histories("write", address, bytes)) {
        check_finished(history.write, "write", address, bytes);
        for (const Access* earlier : {&history.write, &history.read, &history.other_read}) {
            if (unordered(*earlier, now)) {
                report("race on LDS: write of ", bytes, " bytes at address ", address,
                       ", with no barrier since lane ", earlier->lane,
                       earlier == &history.write ? " wrote" : " read", " there at ",
                       Where(earlier->file, earlier->line));
            }
        }
        history.write = now;
    }
    return &memory_[address];
}

std::byte* Lds::start_load(int lane, unsigned address, Where where) {
    std::byte* const bytes = write(lane, address, load_bytes, where);
    for (History& history : histories("write", address, load_bytes)) history.write.time = unfinished;
    loads_[lane].push_back(address);
    return bytes;
}

void Lds::finish_loads(int lane, size_t in_flight) {
    std::vector<unsigned>& loads = loads_[lane];
    for (; loads.size() > in_flight; loads.erase(loads.begin())) {
        for (History& history : histories("write", loads.front(), load_bytes)) history.write.time = time_;
    }
}

void Lds::check_finished(const Access& write, const char* verb, unsigned address, unsigned bytes) {
    if (write.time == unfinished) {
        report("use of an asynchronous load before its wait: ", verb, " of ", bytes, " bytes at address ",
               address, ", where lane ", write.lane, " has not waited for its load at ",
               Where(write.file, write.line));
    }
}

Lds::Access Lds::access_by(int lane, Where where) const {
    return {where.file, where.line, static_cast<uint16_t>(lane), static_cast<uint16_t>(lane / wave_size_),
            time_};
}

bool Lds::unordered(const Access& earlier, const Access& now) const {
    if (earlier.time < block_barrier_time_ || earlier.lane == now.lane) return false;
    return earlier.wave != now.wave || earlier.time >= wave_barrier_times_[now.wave];
}

std::span<Lds::History> Lds::histories(const char* verb, unsigned address, unsigned bytes) {
    if (uint64_t{address} + bytes > memory_.size()) {
        report("LDS access out of range: ", verb, " of ", bytes, " bytes at address ", address,
               ", and the block has ", memory_.size());
    }
    if ((address & (bytes - 1)) != 0)
        report("misaligned LDS access: ", verb, " of ", bytes, " bytes at address ", address);
    if (bytes >> cell_shift_ == 0) split_cells(std::countr_zero(bytes));
    return std::span(histories_).subspan(address >> cell_shift_, bytes >> cell_shift_);
}

void Lds::split_cells(int shift) {
    const int growth = cell_shift_ - shift;
    histories_.resize(histories_.size() << growth);
    for (size_t i = histories_.size() - 1; i > 0; --i) histories_[i] = histories_[i >> growth];
    cell_shift_ = shift;
}

}  // namespace tilecast::emulator
