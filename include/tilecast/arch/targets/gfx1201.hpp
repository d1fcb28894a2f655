// AMD RDNA 4: Radeon RX 9070 and AI PRO R9700.
#pragma once

#include <tilecast/arch/amd/isa.hpp>

namespace tilecast::arch {
constexpr Isa isa = Isa::rdna4;
constexpr int wave_size = 32;
}  // namespace tilecast::arch

#include <tilecast/arch/amd/primitives.hpp>
#include <tilecast/arch/amd/wmma.hpp>
