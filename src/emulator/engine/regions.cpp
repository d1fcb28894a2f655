#include "engine/regions.hpp"

#include "engine/finding.hpp"

#include <algorithm>

namespace tilecast::emulator {
namespace {

int64_t span_of(const Region& region) { return (region.lines - 1) * region.stride_bytes + region.line_bytes; }

int64_t offset_in(const Region& region, uintptr_t address) {
    return static_cast<int64_t>(address - reinterpret_cast<uintptr_t>(region.base));
}

bool in_span(const Region& region, uintptr_t address, unsigned bytes) {
    const int64_t offset = offset_in(region, address);
    return offset >= 0 && offset <= span_of(region) - bytes;
}

bool in_lines(const Region& region, uintptr_t address, unsigned bytes) {
    if (!in_span(region, address, bytes)) return false;
    return region.stride_bytes <= region.line_bytes ||
           offset_in(region, address) % region.stride_bytes + bytes <= region.line_bytes;
}

}  // namespace

void add_region(Regions& regions, const Region& region) {
    if (region.base != nullptr && region.lines > 0 && region.line_bytes > 0)
        regions.regions_.push_back(region);
}

Regions::Regions(const KernelInfo& kernel, const void* arguments) : listed_(kernel.list_regions != nullptr) {
    if (listed_) kernel.list_regions(arguments, *this);
}

void Regions::check_read(const void* address, unsigned bytes, unsigned alignment) const {
    const auto start = reinterpret_cast<uintptr_t>(address);
    if ((start & (alignment - 1)) != 0)
        report("misaligned global access: read of ", bytes, " bytes at ", locate(start));
    const auto allows = [&](const Region& region) { return in_span(region, start, bytes); };
    if (listed_ && std::ranges::none_of(regions_, allows)) {
        report("read outside a matrix: ", bytes, " bytes at ", locate(start));
    }
}

void Regions::check_write(const void* address, unsigned bytes) const {
    const auto start = reinterpret_cast<uintptr_t>(address);
    if ((start & (bytes - 1)) != 0)
        report("misaligned global access: write of ", bytes, " bytes at ", locate(start));
    const auto allows = [&](const Region& region) {
        return region.writable && in_lines(region, start, bytes);
    };
    if (listed_ && std::ranges::none_of(regions_, allows)) {
        report("write outside a writable matrix: ", bytes, " bytes at ", locate(start));
    }
}

/// The address, and where it lies from the nearest region.
std::string Regions::locate(uintptr_t address) const {
    if (regions_.empty()) return text("address ", Hex{address});
    const Region& region = *std::ranges::min_element(regions_, {}, [&](const Region& candidate) {
        const int64_t offset = offset_in(candidate, address);
        return offset < 0 ? 0 - static_cast<uint64_t>(offset)
                          : static_cast<uint64_t>(std::max<int64_t>(offset - span_of(candidate) + 1, 0));
    });
    const int64_t offset = offset_in(region, address);
    const int64_t line = offset > 0 && region.stride_bytes > 0 ? offset / region.stride_bytes : 0;
    return text("address ", Hex{address}, ", byte ", offset - line * region.stride_bytes, " of line ", line,
                " of ", region.name, " (", region.lines, " lines of ", region.line_bytes, " bytes, ",
                region.stride_bytes, " apart", region.writable ? ")" : ", read-only)");
}

}  // namespace tilecast::emulator
