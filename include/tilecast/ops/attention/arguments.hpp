// What the host passes to an attention kernel, and to the kernel that merges its splits.
#pragma once

#include <tilecast/core/divisor.hpp>
#include <tilecast/core/shape.hpp>
#include <tilecast/core/tensor_map.hpp>

namespace tilecast {

/// Something for each head of each token: a row of Q, K, V or the bias, or one number. Strides count bytes.
struct HeadTensor {
    char* data;  ///< NULL if the call has none
    int64_t batch_stride, token_stride, head_stride;
    int64_t span_bytes;  ///< from its first byte to past its last

    TILECAST_HOST_DEVICE char* at(int batch, int token, int head) const {
        return data + batch * batch_stride + token * token_stride + head * head_stride;
    }
};

inline constexpr int largest_head_size = 256;

/// No sequence has more queries or keys, so a position plus or minus `no_window` fits an int.
inline constexpr int longest_sequence = 1 << 29;
inline constexpr int no_window = 2 * longest_sequence;

/// Where each sequence's queries and keys are. Each array may be NULL. Kernels clamp what they read from the
/// arrays, so no value leads outside a tensor.
struct Sequences {
    int count;
    int queries;  ///< the length of Q's token axis
    int keys;     ///< that of K's, or all that a row of the block table reaches
    const int32_t *cu_seqlens_q, *cu_seqlens_k, *seqused_k, *cache_batch_idx, *cache_leftpad;

    const int32_t* block_table;
    int64_t block_table_stride;  ///< in elements
    Divisor page_size;
    int cache_size;  ///< the length of K's batch axis, which counts the pages of a paged cache
};

/// A query at position p sees the keys from p - left to p + right.
struct AttentionWindow {
    int left, right;
    bool is_top_left;  ///< whether the first query is at the first key, rather than the last at the last
};

/// How a score becomes a logit.
struct LogitTerms {
    float scale;
    float softcap;  ///< 0 for none
    HeadTensor alibi_slopes, bias;
    int bias_keys;
    bool bias_is_fp32;
    bool is_plain;  ///< whether there is only a positive scale, which the softmax applies for free

    /// What the softmax multiplies by. Unless the terms are plain, they include the scale.
    TILECAST_HOST_DEVICE float remaining_scale() const { return is_plain ? scale : 1; }
};

/// What a row's softmax comes to over some keys: its largest logit, and the sum of exp(logit - maximum).
struct alignas(8) SoftmaxTotal {
    float maximum, sum;
};

/// A stream is a KV head of one sequence, or with cu_seqlens_q, of all sequences. Blocks take the streams in
/// sections, whose keys fit the L2 cache together.
struct AttentionTiling {
    Divisor stream_tiles;  ///< of rows
    Divisor section_streams;
    int sections;
};

struct AttentionArguments {
    static constexpr int merge_threads = 256, merged_rows = 4;  ///< of a block
    static constexpr int merged_splits = 16;                    ///< that it loads before it adds any

    HeadTensor q, k, v, out, lse, sinks;
    int head_size, value_size;
    bool is_bf16, sinks_are_fp32;
    Sequences sequences;
    AttentionWindow window;
    LogitTerms logits;

    Divisor heads, kv_heads, group;  ///< `group` query heads share a KV head
    Divisor batch_tokens;            ///< `sequences.queries`
    int rows;                        ///< of the output: each head of each token
    AttentionTiling tiling;

    Divisor splits;
    // With more than one split: for each row and then each split, its total and its sum of weighted values.
    SoftmaxTotal* totals;
    float* partials;

    /// Calls `visit(name, data, bytes, alignment)` for all that the kernels may only read.
    template <class Visit>
    void for_each_input(Visit visit) const {
        const auto tensor = [&](const char* name, const HeadTensor& its) {
            visit(name, its.data, its.span_bytes, 1);
        };
        const auto indices = [&](const char* name, const int32_t* data, int64_t count) {
            visit(name, data, count * int64_t{sizeof(int32_t)}, int{sizeof(int32_t)});
        };
        tensor("q", q);
        tensor("k", k);
        tensor("v", v);
        tensor("sinks", sinks);
        tensor("alibi_slopes", logits.alibi_slopes);
        tensor("bias", logits.bias);
        const Sequences& s = sequences;
        indices("cu_seqlens_q", s.cu_seqlens_q, s.count + 1);
        indices("cu_seqlens_k", s.cu_seqlens_k, s.count + 1);
        indices("seqused_k", s.seqused_k, s.count);
        indices("cache_batch_idx", s.cache_batch_idx, s.count);
        indices("cache_leftpad", s.cache_leftpad, s.count);
        indices("block_table", s.block_table,
                (s.count - 1) * s.block_table_stride + ceil_div<int64_t>(s.keys, s.page_size.value));
    }

    /// Tells the emulator's checker which bytes the kernels may touch.
    template <class Visit>
    void for_each_region(Visit visit) const {
        for_each_input([&](const char* name, const void* data, int64_t bytes, int /*alignment*/) {
            visit(name, data, 1, bytes, bytes, false);
        });
        const auto written = [&](const char* name, const void* data, int64_t bytes) {
            visit(name, data, 1, bytes, bytes, true);
        };
        const int64_t parts = int64_t{rows} * splits.value;
        written("out", out.data, out.span_bytes);
        written("lse", lse.data, lse.span_bytes);
        written("the splits' totals", totals, parts * int64_t{sizeof(SoftmaxTotal)});
        written("the splits' outputs", partials, parts * value_size * int64_t{sizeof(float)});
    }
};

/// How the blocks of Hopper's kernel share the works that AttentionSchedule numbers. A round is one work for
/// each of `units` blocks, and a generation of so many blocks takes several rounds.
///
/// Where only the device knows the lengths, some blocks end early. So each generation takes only most of the
/// rounds that are left, and the GPU evens out the load as it starts the later ones.
struct AttentionRounds {
    int works, rounds;
    Divisor units;
    bool are_uneven;

    /// For the generation that starts at round `first`.
    TILECAST_HOST_DEVICE int end_of_generation(int first) const {
        return are_uneven ? first + larger(1, static_cast<int>(3U * (rounds - first) / 4)) : rounds;
    }
};

struct TmaAttentionArguments {
    AttentionArguments attention;
    AttentionRounds rounds;
    /// How many keys the boxes of K and V have. It divides the tile and the page. With 0 they have no maps.
    Divisor box_keys;
    bool has_q_map;     ///< whose box is a whole tile
    TensorMap q, k, v;  ///< their dimensions are a row, the heads, the tokens, and the batch or the pages
};

}  // namespace tilecast
