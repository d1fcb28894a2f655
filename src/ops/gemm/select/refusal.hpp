// What to tell the caller when no instance serves.
#pragma once

#include "ops/gemm/select/suitability.hpp"

namespace tilecast::TILECAST_BACKEND {

/// As the end of a sentence about an instance.
const char* describe(Obstacle obstacle);

/// `closest` is the obstacle of the instance that came closest.
tilecast_status refuse(const GemmDesc& desc, const Device& device, Obstacle closest,
                       uint64_t least_workspace);

}  // namespace tilecast::TILECAST_BACKEND
