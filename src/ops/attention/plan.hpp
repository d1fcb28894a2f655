// Chooses an attention call's instance, and how many splits its keys get.
#pragma once

#include <tilecast/ops/attention/table.hpp>

#include "ops/attention/call.hpp"

namespace tilecast::TILECAST_BACKEND {

struct AttentionPlan {
    const AttentionRow* instance = nullptr;  ///< NULL if the output is empty
    const AttentionTable* table = nullptr;
    int splits = 1;
    size_t workspace_bytes = 0;
    AttentionTiling tiling = {};
    int works = 0;  ///< that AttentionSchedule numbers
    int units = 0;  ///< the device's
};

/// For the current device, and a workspace of so many bytes. It reads no length that lies on the device.
tilecast_status plan_attention(const tilecast_library& library, const AttentionCall& call,
                               size_t workspace_bytes, AttentionPlan& plan);

}  // namespace tilecast::TILECAST_BACKEND
