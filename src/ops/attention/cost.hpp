// Estimates how long an attention instance takes for a call, and chooses how many splits its keys get.
#pragma once

#include <tilecast/ops/attention/table.hpp>

#include "ops/attention/call.hpp"

namespace tilecast::TILECAST_BACKEND {

struct AttentionEstimate {
    int splits;
    double us;
};

/// With the splits that the call asks for, or else the best number that fits the workspace.
AttentionEstimate estimate_attention(const AttentionCall& call, const AttentionRow& row,
                                     const TargetFigures& figures, int units, size_t workspace_bytes);

size_t workspace_for(const AttentionArguments& arguments, int splits);

/// The tiles of one KV head that have rows. With cu_seqlens_q, the sequences are taken to be equal, or else
/// all but the longest to have one tile.
int64_t working_tiles(const AttentionCall& call, int tile_rows);

int64_t likely_sequence_keys(const tilecast_attention_problem& p);

}  // namespace tilecast::TILECAST_BACKEND
