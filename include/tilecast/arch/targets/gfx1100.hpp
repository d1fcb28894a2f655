// AMD RDNA 3: Radeon RX 7900 and PRO W7900.
#pragma once

#include <tilecast/arch/amd/isa.hpp>

namespace tilecast::arch {
constexpr Isa isa = Isa::rdna3;
constexpr int wave_size = 32;
}  // namespace tilecast::arch

#include <tilecast/arch/amd/primitives.hpp>
#include <tilecast/arch/amd/wmma.hpp>
