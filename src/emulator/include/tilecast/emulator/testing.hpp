// Controls of the emulator that a GPU lacks, for tests.
#pragma once

#include <hip/hip_runtime_api.h>
#include <tilecast/arch/emulator/engine.hpp>

#include <cstddef>
#include <string>
#include <vector>

namespace tilecast::emulator {

/// Replaces the devices of the whole process, and makes device 0 this thread's. `list` reads as
/// TILECAST_EMULATED_DEVICES does, such as "gfx942:304,gfx90a"; null goes back to that variable.
/// If the list is malformed, this and every later call that needs a device fail, and say why.
hipError_t set_devices(const char* list);

/// While it lives, kernels that this thread launches skip one workgroup barrier of their source, each
/// time that they reach it. Barriers are told apart by file and line, and numbered from 0 as first reached.
class SkippedBarrier {
public:
    explicit SkippedBarrier(size_t n);
    SkippedBarrier(const SkippedBarrier&) = delete;
    SkippedBarrier& operator=(const SkippedBarrier&) = delete;
    ~SkippedBarrier();

    /// False if the kernels so far had no more than n barriers, and so ran as written.
    [[nodiscard]] bool skipped() const { return n_ < seen_.size(); }
    /// The skipped barrier's "file:line", or nothing.
    [[nodiscard]] std::string location() const;

    // For the engine.
    static SkippedBarrier* of_this_thread();
    bool skips(Where where);

private:
    size_t n_;
    SkippedBarrier* outer_;
    std::vector<Where> seen_;
};

}  // namespace tilecast::emulator
