// Launches Hopper's attention kernel, with its tensor maps and its rounds of works.
#pragma once

#include "ops/attention/plan.hpp"

namespace tilecast::TILECAST_BACKEND {

tilecast_status launch_specialised(const AttentionCall& call, const AttentionPlan& plan, void* stream);

}  // namespace tilecast::TILECAST_BACKEND
