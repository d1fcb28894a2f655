// Launches Hopper's attention kernel, with its tensor maps and its rounds of works.
#pragma once

#include "ops/attention/plan.hpp"

namespace tilecast::TILECAST_BACKEND {

/// How many keys TMA loads at once. With 0, the kernel gathers them all.
int box_keys(const tilecast_attention_problem& p, int tile_keys);

tilecast_status launch_specialised(const AttentionCall& call, const AttentionPlan& plan, void* stream);

}  // namespace tilecast::TILECAST_BACKEND
