// Choosing a plan: by a tuning row, or else by the cost model.
#pragma once

#include "ops/gemm/select/search.hpp"
#include "runtime/device_target.hpp"
#include "tuning/table.hpp"

namespace tilecast::TILECAST_BACKEND {

struct Choice {
    Candidate candidate;
    tilecast_basis basis = TILECAST_BASIS_MODEL;
    const TuningRow* row = nullptr;  ///< that the basis speaks of
};

tilecast_status choose(const DeviceTarget& on, const Tuning& tuning, const GemmDesc& desc, Choice& choice);

/// For the current device, and from the cache if it is there. The problem's M and N are not 0.
tilecast_status select_plan(const tilecast_library& library, const Problem& problem, GemmDesc& desc,
                            Plan& plan);

}  // namespace tilecast::TILECAST_BACKEND
