// Device memory with poison on both sides, which shows a stray write and spoils a stray read.
#pragma once

#include <vector>

#include "support/gpu.hpp"
#include "support/matrix.hpp"

namespace tilecast::support {

class GuardedBuffer {
public:
    /// All poison. It starts `offset` bytes past an aligned address.
    GuardedBuffer(const Stream& stream, size_t bytes, size_t offset = 0, uint8_t poison_byte = poison);

    std::byte* data() const { return memory_.data() + start_; }
    size_t size() const { return bytes_; }

    void write(const std::vector<uint8_t>& bytes) const;
    std::vector<uint8_t> read() const;
    void fill_with_poison() const { stream_->fill(data(), poison_, bytes_); }
    bool guards_are_intact() const;
    bool is_untouched() const;

private:
    const Stream* stream_;
    size_t start_;
    size_t bytes_;
    uint8_t poison_;
    DeviceBuffer memory_;
};

}  // namespace tilecast::support
