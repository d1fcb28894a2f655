// Checks a tilecast_attention_problem, and states it as the kernels' arguments.
#pragma once

#include <tilecast/ops/attention/arguments.hpp>
#include <tilecast/table.hpp>

namespace tilecast::TILECAST_BACKEND {

inline constexpr int most_attention_splits = 128;
inline constexpr int half_bytes = 2;  ///< of an element of Q, K, V or the output

struct AttentionCall {
    tilecast_attention_problem given;  ///< with its defaults filled in
    AttentionArguments arguments;      ///< but for what the plan decides
};

inline bool has_lengths_on_device(const tilecast_attention_problem& p) {
    return p.cu_seqlens_q != nullptr || p.cu_seqlens_k != nullptr || p.seqused_k != nullptr ||
           p.cache_leftpad != nullptr;
}

tilecast_status read_attention(const tilecast_attention_problem* given, AttentionCall& call);

/// That the tensors are there, and that nothing that is written overlaps anything else.
tilecast_status check_memory(const AttentionCall& call);

}  // namespace tilecast::TILECAST_BACKEND
