#include "ops/attention/specialised.hpp"

#include <numeric>

#include "common/message.hpp"
#include "runtime/gpu.hpp"

namespace tilecast::TILECAST_BACKEND {
namespace {

/// The lengths of a tensor's axes.
struct Extents {
    int64_t batches, tokens, heads, columns;
};

/// An axis that repeats its data, or is too wide for a map, leaves the tensor to the kernel's gather.
bool can_map(const HeadTensor& tensor, Extents extents) {
    const auto fits = [](int64_t stride, int64_t count) {
        return count == 1 || (stride > 0 && stride < largest_map_stride);
    };
    return fits(tensor.head_stride, extents.heads) && fits(tensor.token_stride, extents.tokens) &&
           fits(tensor.batch_stride, extents.batches);
}

MappedTensor mapped(const HeadTensor& tensor, Extents extents, int box_tokens, int box_heads,
                    TensorMap& map) {
    // An axis of one element has no stride, but a map needs one.
    const auto stride = [](int64_t bytes) {
        return static_cast<uint64_t>(larger<int64_t>(bytes, vector_bytes));
    };
    const auto size = [](int64_t count) { return static_cast<uint32_t>(count); };
    return {
        {{stride(tensor.head_stride), stride(tensor.token_stride), stride(tensor.batch_stride)},
         {size(extents.columns), size(extents.heads), size(extents.tokens), size(extents.batches)},
         {box_row_bytes / half_bytes, static_cast<uint16_t>(box_heads), static_cast<uint16_t>(box_tokens), 1},
         4,
         half_bytes},
        tensor.data,
        &map};
}

/// For the tensors of which TMA can load any tile.
tilecast_status encode_maps(const tilecast_attention_problem& p, const AttentionRow& row,
                            TmaAttentionArguments& all) {
    const AttentionArguments& arguments = all.attention;
    MappedTensor tensors[3];
    size_t count = 0;

    const Extents of_q{p.cu_seqlens_q != nullptr ? 1 : p.batch, p.queries, p.heads, p.head_size};
    const auto group = static_cast<int>(arguments.group.value);
    all.has_q_map =
        row.tile_rows % group == 0 && p.queries * group >= row.tile_rows && can_map(arguments.q, of_q);
    if (all.has_q_map) tensors[count++] = mapped(arguments.q, of_q, row.tile_rows / group, group, all.q);

    const Extents of_k{p.cache_size, p.block_table != nullptr ? p.page_size : p.keys, p.kv_heads,
                       p.head_size};
    const Extents of_v{of_k.batches, of_k.tokens, of_k.heads, p.value_size};
    const int keys = box_keys(p, row.tile_keys);
    if (keys != 0 && can_map(arguments.k, of_k) && can_map(arguments.v, of_v)) {
        all.box_keys = Divisor::of(keys);
        tensors[count++] = mapped(arguments.k, of_k, keys, 1, all.k);
        tensors[count++] = mapped(arguments.v, of_v, keys, 1, all.v);
    }
    return gpu::encode_tensor_maps({tensors, count});
}

}  // namespace

int box_keys(const tilecast_attention_problem& p, int tile_keys) {
    constexpr int swizzle_rows = 8;  // a box starts where the swizzle's pattern does
    const int keys =
        p.block_table != nullptr ? static_cast<int>(std::gcd(p.page_size, tile_keys)) : tile_keys;
    return p.keys >= tile_keys && keys % swizzle_rows == 0 ? keys : 0;
}

tilecast_status launch_specialised(const AttentionCall& call, const AttentionPlan& plan, void* stream) {
    const tilecast_attention_problem& p = call.given;
    const int units = smaller(plan.units * plan.instance->persistent_blocks, plan.works);
    TmaAttentionArguments all{};
    all.attention = call.arguments;
    all.rounds = {plan.works, (plan.works - 1) / units + 1, Divisor::of(units), has_lengths_on_device(p)};
    TILECAST_TRY(encode_maps(p, *plan.instance, all));
    int64_t blocks = 0;
    for (int round = 0; round < all.rounds.rounds; round = all.rounds.end_of_generation(round))
        blocks += smaller(units, plan.works - round * units);
    return gpu::launch(*plan.instance, {blocks}, &all, stream);
}

}  // namespace tilecast::TILECAST_BACKEND
