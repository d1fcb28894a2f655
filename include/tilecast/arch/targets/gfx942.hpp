// AMD CDNA 3: MI300A, MI300X and MI325X.
#pragma once

namespace tilecast::arch {
constexpr int wave_size = 64;
/// A buffer descriptor's fourth word: DATA_FORMAT 32 bits, no swizzle, so that offsets are plain bytes.
constexpr unsigned buffer_flags = 0x00020000;
}  // namespace tilecast::arch

#include <tilecast/arch/amd/mfma.hpp>
#include <tilecast/arch/amd/primitives.hpp>
