// AMD RDNA 4.
#pragma once

#include <tilecast/arch/amd/isa.hpp>

namespace tilecast::arch {
constexpr Isa isa = Isa::rdna4;
constexpr int wave_size = 32;
}  // namespace tilecast::arch

#include <tilecast/arch/amd/primitives.hpp>
#include <tilecast/arch/amd/wmma.hpp>
