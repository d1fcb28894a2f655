// AMD CDNA 4: MI350X and MI355X.
#pragma once

#include <tilecast/arch/amd/isa.hpp>

namespace tilecast::arch {
constexpr Isa isa = Isa::cdna4;
constexpr int wave_size = 64;
}  // namespace tilecast::arch

#include <tilecast/arch/amd/async_copy.hpp>
#include <tilecast/arch/amd/mfma.hpp>
#include <tilecast/arch/amd/primitives.hpp>
#include <tilecast/arch/amd/scaled_mfma.hpp>
