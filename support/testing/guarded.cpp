#include "support/testing/guarded.hpp"

#include <algorithm>

#include "support/matrix.hpp"

namespace tilecast::support {
namespace {

constexpr size_t guard_bytes = 16384;

}  // namespace

GuardedBuffer::GuardedBuffer(const Stream& stream, size_t bytes, size_t offset)
    : stream_(&stream),
      start_(guard_bytes + offset),
      bytes_(bytes),
      memory_(start_ + bytes + guard_bytes, "a test") {
    stream.fill(memory_.data(), poison, memory_.size());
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
    return is_poison(guards);
}

bool is_poison(const std::vector<uint8_t>& bytes) {
    return std::ranges::all_of(bytes, [](uint8_t byte) { return byte == poison; });
}

}  // namespace tilecast::support
