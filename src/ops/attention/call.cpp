#include "ops/attention/call.hpp"

#include <algorithm>
#include <array>
#include <cinttypes>
#include <cmath>
#include <cstddef>
#include <utility>

#include "common/argument_checks.hpp"
#include "common/overlap.hpp"
#include "common/sized_struct.hpp"

namespace tilecast::TILECAST_BACKEND {
namespace {

using Given = tilecast_attention_problem;

constexpr int row_multiple = vector_bytes / half_bytes;

/// For a field that means something only together with another.
tilecast_status check_unset(const char* name, bool is_set, const char* other) {
    return is_set ? fail(TILECAST_UNSUPPORTED_PROBLEM, "%s is set, and %s is not", name, other)
                  : TILECAST_SUCCESS;
}

int64_t query_batches(const Given& p) { return p.cu_seqlens_q != nullptr ? 1 : p.batch; }

tilecast_status read_sizes(Given& p, AttentionArguments& arguments) {
    const Dtype* const dtype = find_dtype(p.dtype);
    if (dtype == nullptr) return fail(TILECAST_BAD_ENUM, "dtype is %d, which is no tilecast_dtype", p.dtype);
    if (p.dtype != TILECAST_FP16 && p.dtype != TILECAST_BF16)
        return fail(TILECAST_UNSUPPORTED_PROBLEM, "dtype is %s; attention takes fp16 or bf16", dtype->name);
    if (p.kv_heads == 0) p.kv_heads = larger<int64_t>(p.heads, 1);
    if (p.value_size == 0) p.value_size = p.head_size;
    for (const auto& [name, size] : {std::pair{"batch", p.batch},
                                     {"queries", p.queries},
                                     {"keys", p.keys},
                                     {"heads", p.heads},
                                     {"kv_heads", p.kv_heads},
                                     {"max_seqlen_q", p.max_seqlen_q},
                                     {"max_seqlen_k", p.max_seqlen_k}}) {
        TILECAST_TRY(check_range(name, size, 0, longest_sequence));
    }
    if (p.heads % p.kv_heads != 0) {
        return fail(TILECAST_BAD_SIZE,
                    "heads is %" PRId64 ", which is no multiple of the %" PRId64 " kv_heads", p.heads,
                    p.kv_heads);
    }
    for (const auto& [name, size] : {std::pair{"head_size", p.head_size}, {"value_size", p.value_size}}) {
        if (size > 0 && size <= largest_head_size && size % row_multiple == 0) continue;
        return fail(TILECAST_BAD_SIZE, "%s is %" PRId64 "; it must be a multiple of %d, up to %d", name, size,
                    row_multiple, largest_head_size);
    }
    TILECAST_TRY(check_range("num_splits", p.num_splits, 0, most_attention_splits));
    const int64_t tokens = query_batches(p) * p.queries;
    TILECAST_TRY(check_size("the count of all queries", tokens));
    TILECAST_TRY(check_size("the count of all queries times heads", tokens * p.heads));

    arguments.head_size = static_cast<int>(p.head_size);
    arguments.value_size = static_cast<int>(p.value_size);
    arguments.is_bf16 = p.dtype == TILECAST_BF16;
    arguments.heads = Divisor::of(larger<unsigned>(p.heads, 1));
    arguments.kv_heads = Divisor::of(p.kv_heads);
    arguments.group = Divisor::of(larger<unsigned>(p.heads / p.kv_heads, 1));
    arguments.batch_tokens = Divisor::of(larger<unsigned>(p.queries, 1));
    arguments.rows = static_cast<int>(tokens * p.heads);
    return TILECAST_SUCCESS;
}

tilecast_status read_cache(Given& p) {
    const bool is_paged = p.block_table != nullptr, is_indexed = p.cache_batch_idx != nullptr;
    if (is_indexed && (is_paged || p.cu_seqlens_k != nullptr)) {
        return fail(TILECAST_UNSUPPORTED_PROBLEM,
                    "cache_batch_idx and %s both say where a sequence's keys are; give one of them",
                    is_paged ? "block_table" : "cu_seqlens_k");
    }
    if (is_paged || is_indexed) {
        TILECAST_TRY(check_range("cache_size", p.cache_size, p.keys > 0 ? 1 : 0, largest_size));
    } else {
        TILECAST_TRY(check_unset("cache_size", p.cache_size != 0, "block_table or cache_batch_idx"));
        p.cache_size = p.cu_seqlens_k != nullptr ? 1 : p.batch;
    }
    if (!is_paged) {
        TILECAST_TRY(check_unset("page_size", p.page_size != 0, "block_table"));
        return check_unset("block_table_stride", p.block_table_stride != 0, "block_table");
    }
    TILECAST_TRY(check_range("page_size", p.page_size, 1, longest_sequence));
    const int64_t pages = ceil_div(p.keys, p.page_size);
    if (p.block_table_stride == 0) p.block_table_stride = pages;
    return check_range("block_table_stride", p.block_table_stride, pages, largest_size, TILECAST_BAD_STRIDE);
}

tilecast_status read_sequences(Given& p, Sequences& sequences) {
    TILECAST_TRY(read_cache(p));
    if (p.cu_seqlens_q != nullptr && p.queries > 0)
        TILECAST_TRY(check_range("batch", p.batch, 1, longest_sequence));
    sequences = {.count = static_cast<int>(p.batch),
                 .queries = static_cast<int>(p.queries),
                 .keys = static_cast<int>(p.keys),
                 .cu_seqlens_q = p.cu_seqlens_q,
                 .cu_seqlens_k = p.cu_seqlens_k,
                 .seqused_k = p.seqused_k,
                 .cache_batch_idx = p.cache_batch_idx,
                 .cache_leftpad = p.cache_leftpad,
                 .block_table = p.block_table,
                 .block_table_stride = p.block_table_stride,
                 .page_size = Divisor::of(larger<unsigned>(p.page_size, 1)),
                 .cache_size = static_cast<int>(p.cache_size)};
    return TILECAST_SUCCESS;
}

tilecast_status read_window(const Given& p, AttentionWindow& window) {
    for (const auto& [name, flag] :
         {std::pair{"top_left", p.top_left}, {"causal", p.causal}, {"windowed", p.windowed}})
        TILECAST_TRY(check_range(name, flag, 0, 1, TILECAST_BAD_ENUM));
    TILECAST_TRY(check_unset("window_left", p.windowed == 0 && p.window_left != 0, "windowed"));
    TILECAST_TRY(check_unset("window_right", p.windowed == 0 && p.window_right != 0, "windowed"));
    TILECAST_TRY(check_range("window_left", p.window_left, -1, INT32_MAX));
    TILECAST_TRY(check_range("window_right", p.window_right, -1, INT32_MAX));
    const auto bound = [&](int keys) {
        return p.windowed == 0 || keys < 0 ? no_window : smaller(keys, no_window);
    };
    window = {bound(p.window_left), p.causal != 0 ? 0 : bound(p.window_right), p.top_left != 0};
    return TILECAST_SUCCESS;
}

struct TensorShape {
    int64_t batches, tokens, heads, row;
    int element_bytes = half_bytes;
    int alignment = vector_bytes;  ///< of each row
};

tilecast_status read_tensor(const char* name, const void* data, tilecast_head_strides strides,
                            TensorShape shape, HeadTensor& tensor) {
    tensor = {static_cast<char*>(const_cast<void*>(data)), 0, 0, 0, shape.row * shape.element_bytes};
    const auto read = [&](const char* axis, int64_t stride, int64_t count, int64_t& bytes) {
        if (count <= 1) return TILECAST_SUCCESS;  // the stride is never used
        TILECAST_TRY(check_stride(name, axis, stride, count));
        bytes = stride * shape.element_bytes;
        tensor.span_bytes += (count - 1) * bytes;
        if (bytes % shape.alignment == 0) return TILECAST_SUCCESS;
        return fail(TILECAST_BAD_STRIDE, "%s%s is %" PRId64 "; it must be a multiple of %d", name, axis,
                    stride, shape.alignment / shape.element_bytes);
    };
    TILECAST_TRY(read("_strides.batch", strides.batch, shape.batches, tensor.batch_stride));
    TILECAST_TRY(read("_strides.token", strides.token, shape.tokens, tensor.token_stride));
    TILECAST_TRY(read("_strides.head", strides.head, shape.heads, tensor.head_stride));
    if (shape.batches == 0 || shape.tokens == 0 || shape.heads == 0) tensor.span_bytes = 0;
    if (tensor.span_bytes == 0 || reinterpret_cast<uintptr_t>(data) % shape.alignment == 0)
        return TILECAST_SUCCESS;
    return fail(TILECAST_BAD_ALIGNMENT, "%s is at %p; it must be at a multiple of %d", name, data,
                shape.alignment);
}

/// For Q, K, V and the output.
tilecast_status read_rows(const char* name, const void* data, tilecast_head_strides strides,
                          TensorShape shape, HeadTensor& tensor) {
    if (strides.batch == 0 && strides.token == 0 && strides.head == 0) {
        strides = {0, shape.heads * shape.row, shape.row};
        if (__builtin_mul_overflow(shape.tokens, strides.token, &strides.batch))
            return fail(TILECAST_BAD_SIZE, "%s is too large for an address", name);
    }
    return read_tensor(name, data, strides, shape, tensor);
}

/// Kernels multiply a page and a key by strides of 32 bits, into an address of 64.
tilecast_status read_cached(const char* name, const void* data, tilecast_head_strides strides, int64_t size,
                            const Given& p, HeadTensor& tensor) {
    const bool is_paged = p.block_table != nullptr;
    TILECAST_TRY(read_rows(name, data, strides,
                           {p.cache_size, is_paged ? p.page_size : p.keys, p.kv_heads, size}, tensor));
    if (tensor.token_stride <= UINT32_MAX && (!is_paged || tensor.batch_stride <= UINT32_MAX))
        return TILECAST_SUCCESS;
    return fail(TILECAST_BAD_STRIDE, "neighbouring %s of %s lie 4 GiB or more apart",
                tensor.token_stride > UINT32_MAX ? "tokens" : "pages", name);
}

/// From the shortest stride up, each must step over all that the shorter ones reach.
tilecast_status check_distinct_rows(const HeadTensor& out, TensorShape shape) {
    std::array<std::pair<int64_t, int64_t>, 3> axes{{{out.batch_stride, shape.batches},
                                                     {out.token_stride, shape.tokens},
                                                     {out.head_stride, shape.heads}}};
    std::ranges::sort(axes);
    int64_t reach = shape.row * shape.element_bytes;
    for (const auto& [stride, count] : axes) {
        if (count <= 1 || out.span_bytes == 0) continue;
        if (stride < reach)
            return fail(TILECAST_BAD_STRIDE, "out_strides make rows of out overlap each other");
        reach += (count - 1) * stride;
    }
    return TILECAST_SUCCESS;
}

tilecast_status read_tensors(const Given& p, AttentionArguments& arguments) {
    const int64_t batches = query_batches(p);
    const TensorShape of_out{batches, p.queries, p.heads, p.value_size};
    TILECAST_TRY(read_rows("q", p.q, p.q_strides, {batches, p.queries, p.heads, p.head_size}, arguments.q));
    TILECAST_TRY(read_cached("k", p.k, p.k_strides, p.head_size, p, arguments.k));
    TILECAST_TRY(read_cached("v", p.v, p.v_strides, p.value_size, p, arguments.v));
    TILECAST_TRY(read_rows("out", p.out, p.out_strides, of_out, arguments.out));
    TILECAST_TRY(check_distinct_rows(arguments.out, of_out));
    if (p.lse == nullptr) return TILECAST_SUCCESS;
    return read_tensor("lse", p.lse, {p.heads * p.queries, 1, p.queries},
                       {batches, p.queries, p.heads, 1, sizeof(float), sizeof(float)}, arguments.lse);
}

/// For the field `<name>_dtype`.
tilecast_status read_width(const char* name, int dtype, const Given& p, int& bytes) {
    bytes = dtype == TILECAST_FP32 ? int{sizeof(float)} : half_bytes;
    if (dtype == 0 || dtype == p.dtype || dtype == TILECAST_FP32) return TILECAST_SUCCESS;
    return fail(TILECAST_BAD_ENUM, "%s_dtype is %d; it must be that of q, or fp32", name, dtype);
}

tilecast_status read_sinks(const Given& p, AttentionArguments& arguments) {
    if (p.sinks == nullptr) return TILECAST_SUCCESS;
    int bytes = 0;
    TILECAST_TRY(read_width("sinks", p.sinks_dtype, p, bytes));
    arguments.sinks_are_fp32 = bytes != half_bytes;
    return read_tensor("sinks", p.sinks, {0, 0, 1}, {1, 1, p.heads, 1, bytes, bytes}, arguments.sinks);
}

tilecast_status read_bias(const Given& p, LogitTerms& terms) {
    if (p.bias == nullptr) return check_unset("bias_keys", p.bias_keys != 0, "bias");
    int bytes = 0;
    TILECAST_TRY(read_width("bias", p.bias_dtype, p, bytes));
    TILECAST_TRY(check_range("bias_keys", p.bias_keys, 0, longest_sequence));
    terms.bias_is_fp32 = bytes != half_bytes;
    terms.bias_keys = static_cast<int>(p.bias_keys != 0 ? p.bias_keys : p.keys);
    return read_tensor("bias", p.bias, p.bias_strides,
                       {query_batches(p), p.queries, p.heads, terms.bias_keys, bytes, bytes}, terms.bias);
}

tilecast_status read_logits(const Given& p, LogitTerms& terms) {
    terms.scale =
        p.softmax_scale != nullptr ? *p.softmax_scale : 1 / std::sqrt(static_cast<float>(p.head_size));
    terms.softcap = p.softcap;
    if (!std::isfinite(terms.scale))
        return fail(TILECAST_BAD_SIZE, "softmax_scale is %g; it must be finite", terms.scale);
    if (p.softcap != 0 && !(std::isnormal(p.softcap) && p.softcap > 0 && std::isnormal(1 / p.softcap)))
        return fail(TILECAST_BAD_SIZE, "softcap is %g; it must be positive and finite, or 0 for none",
                    p.softcap);
    terms.is_plain = std::isnormal(terms.scale) && terms.scale > 0 && p.softcap == 0 &&
                     p.alibi_slopes == nullptr && p.bias == nullptr;
    TILECAST_TRY(read_bias(p, terms));
    if (p.alibi_slopes == nullptr)
        return check_unset("alibi_batch_stride", p.alibi_batch_stride != 0, "alibi_slopes");
    TILECAST_TRY(check_stride("alibi", "_batch_stride", p.alibi_batch_stride, p.batch));
    return read_tensor("alibi_slopes", p.alibi_slopes, {p.alibi_batch_stride, 0, 1},
                       {p.batch, 1, p.heads, 1, sizeof(float), sizeof(float)}, terms.alibi_slopes);
}

}  // namespace

tilecast_status read_attention(const tilecast_attention_problem* given, AttentionCall& call) {
    Given& p = call.given;
    AttentionArguments& arguments = call.arguments = {};
    TILECAST_TRY(read_struct("problem", given, offsetof(Given, workspace_bytes) + sizeof(size_t), p));
    TILECAST_TRY(read_sizes(p, arguments));
    TILECAST_TRY(read_sequences(p, arguments.sequences));
    TILECAST_TRY(read_window(p, arguments.window));
    TILECAST_TRY(read_tensors(p, arguments));
    TILECAST_TRY(read_sinks(p, arguments));
    return read_logits(p, arguments.logits);
}

tilecast_status check_memory(const AttentionCall& call) {
    const AttentionArguments& arguments = call.arguments;
    const auto region = [](const char* name, const HeadTensor& its) {
        return span_of(name, its.data, its.span_bytes);
    };
    const Region written[] = {region("out", arguments.out), region("lse", arguments.lse),
                              span_of("workspace", call.given.workspace, call.given.workspace_bytes)};
    for (const Region& needed : {region("q", arguments.q), region("k", arguments.k), region("v", arguments.v),
                                 written[0], written[2]}) {
        TILECAST_TRY(check_present(needed));
    }
    TILECAST_TRY(check_apart(written[0], written[1]));
    TILECAST_TRY(check_apart(written[0], written[2]));
    TILECAST_TRY(check_apart(written[1], written[2]));

    tilecast_status status = TILECAST_SUCCESS;
    arguments.for_each_input([&](const char* name, const void* data, int64_t bytes, int alignment) {
        if (data == nullptr || bytes == 0 || status != TILECAST_SUCCESS) return;
        status = check_alignment(name, data, alignment);
        for (const Region& each : written)
            if (status == TILECAST_SUCCESS) status = check_apart(each, span_of(name, data, bytes));
    });
    return status;
}

}  // namespace tilecast::TILECAST_BACKEND
