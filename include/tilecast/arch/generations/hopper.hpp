// NVIDIA Hopper: H100 and H200.
#pragma once

namespace tilecast::arch {
constexpr bool has_dependent_launch = true;
}

#include <tilecast/arch/nvidia/async_copy.hpp>
#include <tilecast/arch/nvidia/cluster.hpp>
#include <tilecast/arch/nvidia/mbarrier.hpp>
#include <tilecast/arch/nvidia/mma_sync.hpp>
#include <tilecast/arch/nvidia/primitives.hpp>
#include <tilecast/arch/nvidia/tma.hpp>
#include <tilecast/arch/nvidia/vote.hpp>
#include <tilecast/arch/nvidia/wgmma.hpp>

namespace tilecast::arch {

/// Two of the four 8-bit floats in `codes`, as fp16.
template <class From>
TILECAST_DEVICE unsigned float8_to_fp16(unsigned codes, bool upper) {
    const auto pair = static_cast<uint16_t>(upper ? codes >> 16 : codes);
    unsigned halves = 0;
    if constexpr (same_type<From, e4m3>) {
        asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(halves) : "h"(pair));
    } else {
        asm("cvt.rn.f16x2.e5m2x2 %0, %1;" : "=r"(halves) : "h"(pair));
    }
    return halves;
}

}  // namespace tilecast::arch
