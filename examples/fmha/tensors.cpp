#include "examples/fmha/tensors.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <new>
#include <numbers>
#include <numeric>

namespace tilecast::examples::fmha {
namespace {

double initial_value(const std::string& init, uint64_t seed, uint64_t index) {
    const auto fraction = [&](uint64_t at) { return (support::uniform(seed, at) + 1) / 2; };
    if (init == "uf" || init == "1") return fraction(index);
    if (init == "ui" || init == "0") return std::floor(7 * fraction(index)) - 3;
    const auto angle = static_cast<double>(index);
    if (init == "tf" || init == "2") return index % 2 == 0 ? std::sin(angle) : std::cos(angle);
    const double normal = std::sqrt(-2 * std::log(1 - fraction(2 * index))) *
                          std::cos(2 * std::numbers::pi * fraction(2 * index + 1));
    return init == "ni" ? std::round(normal) : normal;
}

double input_value(const Flags& flags, uint64_t seed, uint64_t index) {
    if (flags.init != "3") return initial_value(flags.init, seed, index);
    const auto& format = flags.dtype().format;
    return support::uniform(seed, index) * format.decode(format.largest_code());
}

/// Those of the ALiBi paper, which interleaves a second sequence past the last power of two.
float usual_slope(unsigned head, unsigned heads) {
    const unsigned power = std::bit_floor(heads);
    const double steps = head < power ? head + 1 : head - power + 0.5;
    return static_cast<float>(std::exp2(-8 * steps / power));
}

std::vector<int32_t> shuffled(int count, uint64_t seed) {
    std::vector<int32_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {},
                      [&](int32_t index) { return std::pair(support::uniform(seed, index), index); });
    return order;
}

std::vector<int32_t> with_repeated_rows(const std::vector<int32_t>& table, int row_size, int times) {
    std::vector<int32_t> repeated;
    for (auto row = table.begin(); row != table.end(); row += row_size)
        for (int time = 0; time < times; ++time) repeated.insert(repeated.end(), row, row + row_size);
    return repeated;
}

}  // namespace

Tensor::Tensor(int batches, int tokens, int heads, int size, bool is_by_head) : row_size(size) {
    constexpr double most_elements = 0x1p46;
    if (1.0 * batches * tokens * heads * size > most_elements) throw std::bad_alloc();
    const int64_t row = size;
    strides = {batches > 1 ? row * tokens * heads : 0, is_by_head ? row : row * heads, 0};
    if (heads > 1) strides.head = is_by_head ? row * tokens : row;
    codes.resize(row * tokens * heads * batches);
}

Tensors::Tensors(const Flags& given)
    : flags(given), segments(given.is_grouped && given.pads_queries ? 2 : 1) {
    for (int sequence = 0; sequence < flags.batch; ++sequence) {
        query_offsets.push_back(query_offsets.back() + flags.queries[sequence]);
        key_offsets.push_back(key_offsets.back() + flags.key_rows[sequence]);
        used_keys.push_back(flags.keys[sequence]);
        if (segments == 1) continue;
        query_offsets.push_back(query_offsets.back() + flags.query_rows[sequence] - flags.queries[sequence]);
        key_offsets.push_back(key_offsets.back());
        used_keys.push_back(0);
    }
    const int batches = flags.is_grouped ? 1 : flags.batch;
    tokens = flags.is_grouped ? query_offsets.back() : flags.query_rows[0];
    most_keys = std::ranges::max(flags.key_rows);
    int cache_tokens = flags.is_grouped ? key_offsets.back() : most_keys;
    cache_size = batches;
    if (flags.page_size > 0) {
        sequence_pages = std::max(1, (most_keys + flags.page_size - 1) / flags.page_size);
        if (__builtin_mul_overflow(flags.batch, sequence_pages, &cache_size)) throw std::bad_alloc();
        cache_tokens = flags.page_size;
    }
    uint64_t seed = flags.seed * 16;
    if (flags.page_size > 0 || flags.has_cache_batch_idx) cache_rows = shuffled(cache_size, ++seed);
    if (flags.page_size > 0) cache_rows = with_repeated_rows(cache_rows, sequence_pages, segments);

    q = Tensor(batches, tokens, flags.heads, flags.head_size, flags.inputs_by_head);
    k = Tensor(cache_size, cache_tokens, flags.kv_heads, flags.head_size, flags.inputs_by_head);
    v = Tensor(cache_size, cache_tokens, flags.kv_heads, flags.value_size, flags.inputs_by_head);
    out = Tensor(batches, tokens, flags.heads, flags.value_size, flags.output_by_head);
    const auto [kind, rank] = flags.bias;
    if (kind == 'e')
        bias = Tensor(rank == 2 ? batches : 1, tokens, rank > 0 ? flags.heads : 1, most_keys,
                      flags.inputs_by_head);
    for (Tensor* const input : {&q, &k, &v, &bias}) {
        ++seed;
        for (size_t i = 0; i < input->codes.size(); ++i)
            input->codes[i] = flags.dtype().format.encode(input_value(flags, seed, i));
    }
    std::ranges::fill(out.codes, UINT16_MAX);  // NaN, so that a row that is not written fails

    if (kind == 'a') slopes.resize(int64_t{flags.heads} * (rank == 1 ? flags.batch * segments : 1));
    for (size_t i = 0; i < slopes.size(); ++i)
        slopes[i] =
            rank == 0 ? usual_slope(i, flags.heads) : static_cast<float>(initial_value("uf", seed + 1, i));
    for (int head = 0; flags.has_sinks && head < flags.heads; ++head)
        sinks.push_back(static_cast<float>(support::uniform(seed + 2, head)));
    if (flags.has_lse) lse.assign(int64_t{batches} * flags.heads * tokens, NAN);
}

Place Tensors::query(int sequence, int index) const {
    return flags.is_grouped ? Place{0, query_offsets[int64_t{sequence} * segments] + index}
                            : Place{sequence, index};
}

Place Tensors::key(int sequence, int index) const {
    const int64_t segment = int64_t{sequence} * segments;
    if (flags.page_size > 0)
        return {cache_rows[segment * sequence_pages + index / flags.page_size], index % flags.page_size};
    if (flags.is_grouped) return {0, key_offsets[segment] + index};
    return {flags.has_cache_batch_idx ? cache_rows[sequence] : sequence, index};
}

float Tensors::slope_of(int sequence, int head) const {
    return slopes.empty() ? 0 : slopes[(int64_t{sequence} * segments * flags.heads + head) % slopes.size()];
}

AttentionProblem Tensors::problem(const std::function<void*(const void*, size_t)>& address) const {
    const auto of = [&]<class T>(const std::vector<T>& array) {
        return array.empty() ? nullptr : static_cast<T*>(address(array.data(), array.size() * sizeof(T)));
    };
    AttentionProblem p;
    p.batch = std::ssize(used_keys), p.queries = tokens, p.keys = most_keys;
    p.heads = flags.heads, p.kv_heads = flags.kv_heads;
    p.head_size = flags.head_size, p.value_size = flags.value_size, p.dtype = flags.dtype().id;
    p.q = of(q.codes), p.k = of(k.codes), p.v = of(v.codes), p.out = of(out.codes), p.lse = of(lse);
    p.q_strides = q.strides, p.k_strides = k.strides, p.v_strides = v.strides, p.out_strides = out.strides;
    p.top_left = flags.mask.is_top_left() ? 1 : 0;
    p.windowed = 1, p.window_left = flags.mask.left, p.window_right = flags.mask.right;
    p.softmax_scale = &flags.scale, p.softcap = flags.softcap;
    p.sinks = of(sinks), p.sinks_dtype = TILECAST_FP32;
    p.alibi_slopes = of(slopes), p.alibi_batch_stride = std::ssize(slopes) > flags.heads ? flags.heads : 0;
    p.bias = of(bias.codes), p.bias_strides = bias.strides,
    p.bias_keys = p.bias != nullptr ? bias.row_size : 0;
    p.num_splits = flags.num_splits;
    p.max_seqlen_q = std::ranges::max(flags.queries), p.max_seqlen_k = std::ranges::max(flags.keys);
    if (flags.is_grouped) p.cu_seqlens_q = of(query_offsets), p.cu_seqlens_k = of(key_offsets);
    if (flags.pads_keys) p.seqused_k = of(used_keys);
    if (flags.page_size > 0) {
        p.block_table = of(cache_rows), p.block_table_stride = sequence_pages;
        p.page_size = flags.page_size, p.cache_size = cache_size;
    } else if (flags.is_grouped) {
        p.keys = key_offsets.back();
    } else if (flags.has_cache_batch_idx) {
        p.cache_batch_idx = of(cache_rows), p.cache_size = cache_size;
    }
    return p;
}

}  // namespace tilecast::examples::fmha
