#include "engine/buffer.hpp"

#include "engine/finding.hpp"

#include <cstring>

namespace tilecast::emulator {
namespace {

constexpr unsigned dword = 4;

// The descriptor's fourth word. An untyped load ignores DST_SEL and NUM_FORMAT, but a DATA_FORMAT of 0
// marks the buffer invalid. The bits above change the addressing or the type of resource, or are reserved.
constexpr unsigned ignored_flags = 0x7fff;
constexpr unsigned data_format_flags = 0xfU << 15;

}  // namespace

void load_raw_buffer(const Regions& regions, const Buffer& buffer, unsigned lane_offset,
                     unsigned scalar_offset, std::span<unsigned> words) {
    if ((buffer.flags & data_format_flags) == 0 ||
        (buffer.flags & ~(data_format_flags | ignored_flags)) != 0) {
        report("bad buffer descriptor: flags ", Hex{buffer.flags},
               " do not describe a gfx9 raw buffer, as 0x20000 does");
    }
    // The range check sees only the lane's offset, which wraps at 32 bits. The scalar offset moves the base.
    for (uint32_t offset = lane_offset; unsigned& word : words) {
        word = 0;
        if (offset < buffer.records) {
            if (buffer.records - offset < dword) {
                report("buffer ends inside a dword: read at offset ", offset, " of ", buffer.records,
                       " bytes");
            }
            const std::byte* address = static_cast<const std::byte*>(buffer.base) + scalar_offset + offset;
            regions.check_read(address, dword, dword);
            std::memcpy(&word, address, dword);
        }
        offset += dword;
    }
}

}  // namespace tilecast::emulator
