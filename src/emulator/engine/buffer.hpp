// Raw buffer loads.
#pragma once

#include "engine/regions.hpp"

#include <span>

namespace tilecast::emulator {

void load_raw_buffer(Isa isa, const Regions& regions, const Buffer& buffer, unsigned lane_offset,
                     unsigned scalar_offset, std::span<unsigned> words);

}  // namespace tilecast::emulator
