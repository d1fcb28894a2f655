#include "examples/fmha/calls.hpp"

#include <type_traits>

namespace tilecast::examples::fmha {
namespace {

/// NULL stays NULL. A `void` points to `Element`.
template <class Element, class T>
void advance(T*& pointer, int64_t elements) {
    using Typed = std::conditional_t<std::is_const_v<T>, const Element, Element>;
    if (pointer != nullptr) pointer = static_cast<Typed*>(pointer) + elements;
}

}  // namespace

Calls::Calls(const Tensors& tensors)
    : tensors_(tensors),
      flags_(tensors.flags),
      heads_(flags_.packs_heads || flags_.heads == flags_.kv_heads ? flags_.heads
                                                                   : flags_.heads / flags_.kv_heads),
      is_by_sequence_(flags_.pads_queries && !flags_.is_grouped) {}

std::vector<AttentionProblem> Calls::of(const AttentionProblem& whole) const {
    std::vector<AttentionProblem> calls;
    for (int head = 0; head < flags_.heads; head += heads_) {
        for (int sequence = 0; sequence < (is_by_sequence_ ? flags_.batch : 1); ++sequence) {
            AttentionProblem& call = calls.emplace_back(whole);
            if (!flags_.packs_heads && flags_.heads != flags_.kv_heads) keep_heads(call, head);
            if (is_by_sequence_) keep_sequence(call, sequence);
            advance<float>(call.lse, lse_index({sequence, 0}, head));
        }
    }
    return calls;
}

int64_t Calls::lse_index(Place place, int head) const {
    const int64_t batches = flags_.is_grouped ? 1 : flags_.batch;
    const int64_t queries = is_by_sequence_ ? flags_.queries[place.batch] : tensors_.tokens;
    const int64_t block = head / heads_ * batches + place.batch;
    return block * heads_ * tensors_.tokens + head % heads_ * queries + place.token;
}

void Calls::keep_heads(AttentionProblem& p, int first) const {
    p.heads = p.kv_heads = heads_;
    advance<uint16_t>(p.q, first * p.q_strides.head);
    advance<uint16_t>(p.out, first * p.out_strides.head);
    advance<uint16_t>(p.bias, first * p.bias_strides.head);
    advance<float>(p.sinks, first);
    advance<float>(p.alibi_slopes, first);
    advance<uint16_t>(p.k, first / heads_ * p.k_strides.head);
    advance<uint16_t>(p.v, first / heads_ * p.v_strides.head);
    p.k_strides.head = p.v_strides.head = 0;
}

void Calls::keep_sequence(AttentionProblem& p, int sequence) const {
    p.batch = 1;
    p.queries = p.max_seqlen_q = flags_.queries[sequence];
    p.max_seqlen_k = flags_.keys[sequence];
    advance<uint16_t>(p.q, sequence * p.q_strides.batch);
    advance<uint16_t>(p.out, sequence * p.out_strides.batch);
    advance<uint16_t>(p.bias, sequence * p.bias_strides.batch);
    advance<float>(p.alibi_slopes, sequence * p.alibi_batch_stride);
    advance<int32_t>(p.seqused_k, sequence);
    advance<int32_t>(p.cache_batch_idx, sequence);
    advance<int32_t>(p.block_table, sequence * p.block_table_stride);
    if (p.cache_batch_idx != nullptr || p.block_table != nullptr) return;
    advance<uint16_t>(p.k, sequence * p.k_strides.batch);
    advance<uint16_t>(p.v, sequence * p.v_strides.batch);
}

}  // namespace tilecast::examples::fmha
