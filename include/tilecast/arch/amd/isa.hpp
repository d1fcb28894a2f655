// The generations of AMD's instruction set.
#pragma once

namespace tilecast::arch {

enum class Isa { cdna2, cdna3, cdna4, rdna3, rdna4 };

/// The most that `vmcnt`, the count of a wave's unfinished accesses to global memory, holds.
inline constexpr int max_vmcnt = 63;

constexpr bool is_rdna(Isa generation) { return generation == Isa::rdna3 || generation == Isa::rdna4; }

}  // namespace tilecast::arch
