// AMD CDNA 2: MI210, MI250 and MI250X. Its matrix instructions take subnormal numbers for zero.
#pragma once

#include <tilecast/arch/amd/isa.hpp>

namespace tilecast::arch {
constexpr Isa isa = Isa::cdna2;
constexpr int wave_size = 64;
}  // namespace tilecast::arch

#include <tilecast/arch/amd/mfma.hpp>
#include <tilecast/arch/amd/primitives.hpp>
