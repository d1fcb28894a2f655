// AMD RDNA 3, and RDNA 3.5, which has the same matrix instructions.
#pragma once

#include <tilecast/arch/amd/isa.hpp>

namespace tilecast::arch {
constexpr Isa isa = Isa::rdna3;
constexpr int wave_size = 32;
}  // namespace tilecast::arch

#include <tilecast/arch/amd/primitives.hpp>
#include <tilecast/arch/amd/wmma.hpp>
