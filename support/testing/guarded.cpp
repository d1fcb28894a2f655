#include "support/testing/guarded.hpp"

#include <algorithm>

namespace tilecast::support {
namespace {

constexpr size_t guard_bytes = 16384;

bool all_are(const std::vector<uint8_t>& bytes, uint8_t byte) {
    return bytes.empty() ||
           (bytes.front() == byte && std::equal(bytes.begin() + 1, bytes.end(), bytes.begin()));
}

}  // namespace

GuardedBuffer::GuardedBuffer(const Stream& stream, size_t bytes, size_t offset, uint8_t poison_byte)
    : stream_(&stream),
      start_(guard_bytes + offset),
      bytes_(bytes),
      poison_(poison_byte),
      memory_(start_ + bytes + guard_bytes, "a test") {
    stream.fill(memory_.data(), poison_, memory_.size());
}

void GuardedBuffer::write(const std::vector<uint8_t>& bytes) const {
    stream_->upload(data(), bytes.data(), bytes_);
}

std::vector<uint8_t> GuardedBuffer::read() const {
    std::vector<uint8_t> bytes(bytes_);
    stream_->download(bytes.data(), data(), bytes_);
    return bytes;
}

bool GuardedBuffer::guards_are_intact() const {
    std::vector<uint8_t> guards(start_ + guard_bytes);
    stream_->download(guards.data(), memory_.data(), start_);
    stream_->download(guards.data() + start_, data() + bytes_, guard_bytes);
    return all_are(guards, poison_);
}

bool GuardedBuffer::is_untouched() const { return all_are(read(), poison_) && guards_are_intact(); }

}  // namespace tilecast::support
