// Cuts the example's problem into several calls, for the flags that one call of the C API cannot express.
#pragma once

#include <vector>

#include "examples/fmha/tensors.hpp"

namespace tilecast::examples::fmha {

/// Usually there is one. With -q_eff_lens each sequence has its own, since those of a batch are equally long.
/// With -pack_gqa=0 each KV head has its own, in which a stride of 0 repeats it for each query head.
class Calls {
public:
    explicit Calls(const Tensors& tensors);

    /// `whole` is the problem that the tensors give.
    std::vector<AttentionProblem> of(const AttentionProblem& whole) const;

    /// Where a row's log-sum-exp is. Each call packs those of its own heads and queries.
    int64_t lse_index(Place place, int head) const;

private:
    void keep_heads(AttentionProblem& p, int first) const;
    void keep_sequence(AttentionProblem& p, int sequence) const;

    const Tensors& tensors_;
    const Flags& flags_;
    int heads_;  ///< of a call
    bool is_by_sequence_;
};

}  // namespace tilecast::examples::fmha
