// AMD CDNA 3: MI300A, MI300X and MI325X.
#pragma once

#include <tilecast/arch/amd/isa.hpp>

namespace tilecast::arch {
constexpr Isa isa = Isa::cdna3;
constexpr int wave_size = 64;
}  // namespace tilecast::arch

#include <tilecast/arch/amd/mfma.hpp>
#include <tilecast/arch/amd/primitives.hpp>
