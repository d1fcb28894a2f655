// Device memory with poison on both sides, which shows a stray write and spoils a stray read.
#pragma once

#include <vector>

#include "support/gpu.hpp"

namespace tilecast::support {

class GuardedBuffer {
public:
    /// All poison. It starts `offset` bytes past an aligned address.
    GuardedBuffer(const Stream& stream, size_t bytes, size_t offset = 0);

    std::byte* data() const { return memory_.data() + start_; }
    size_t size() const { return bytes_; }

    void write(const std::vector<uint8_t>& bytes) const;
    std::vector<uint8_t> read() const;
    bool guards_are_intact() const;

private:
    const Stream* stream_;
    size_t start_;
    size_t bytes_;
    DeviceBuffer memory_;
};

bool is_poison(const std::vector<uint8_t>& bytes);

}  // namespace tilecast::support
