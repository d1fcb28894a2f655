// Checks a tilecast_attention_problem, and states it as the kernels' arguments.
#pragma once

#include <tilecast/ops/attention/arguments.hpp>
#include <tilecast/table.hpp>

namespace tilecast::TILECAST_BACKEND {

inline constexpr int most_attention_splits = 128;

struct AttentionCall {
    tilecast_attention_problem given;  ///< with its defaults filled in
    AttentionArguments arguments;      ///< but for what the plan decides
};

tilecast_status read_attention(const tilecast_attention_problem* given, AttentionCall& call);

/// That the tensors are there, and that nothing that is written overlaps anything else.
tilecast_status check_memory(const AttentionCall& call);

}  // namespace tilecast::TILECAST_BACKEND
