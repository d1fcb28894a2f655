#include "ops/attention/specialised.hpp"

#include <numeric>

#include "common/message.hpp"
#include "runtime/gpu.hpp"

namespace tilecast::TILECAST_BACKEND {
namespace {

constexpr int swizzle_rows = 8;  ///< a box starts where the swizzle's pattern does

int64_t tokens_of(const tilecast_attention_problem& p) {
    return p.block_table != nullptr ? p.page_size : p.keys;
}

/// An axis that repeats its data, or is too wide for a map, leaves the tensor to the kernel's gather.
bool can_map(const tilecast_attention_problem& p, const HeadTensor& tensor) {
    const auto fits = [](int64_t stride, int64_t count) {
        return count == 1 || (stride > 0 && stride < largest_map_stride);
    };
    return fits(tensor.head_stride, p.kv_heads) && fits(tensor.token_stride, tokens_of(p)) &&
           fits(tensor.batch_stride, p.cache_size);
}

/// 0 if TMA cannot load any tile.
int box_keys(const AttentionCall& call, int tile_keys) {
    const tilecast_attention_problem& p = call.given;
    if (p.keys < tile_keys || !can_map(p, call.arguments.k) || !can_map(p, call.arguments.v)) return 0;
    const int keys =
        p.block_table != nullptr ? static_cast<int>(std::gcd(p.page_size, tile_keys)) : tile_keys;
    return keys % swizzle_rows == 0 ? keys : 0;
}

MappedTensor mapped(const tilecast_attention_problem& p, const HeadTensor& tensor, int64_t columns, int keys,
                    TensorMap& map) {
    // An axis of one element has no stride, but a map needs one.
    const auto stride = [](int64_t bytes) {
        return static_cast<uint64_t>(larger<int64_t>(bytes, vector_bytes));
    };
    const auto size = [](int64_t count) { return static_cast<uint32_t>(count); };
    return {{{stride(tensor.head_stride), stride(tensor.token_stride), stride(tensor.batch_stride)},
             {size(columns), size(p.kv_heads), size(tokens_of(p)), size(p.cache_size)},
             {box_row_bytes / half_bytes, 1, static_cast<uint16_t>(keys), 1},
             4,
             half_bytes},
            tensor.data,
            &map};
}

}  // namespace

tilecast_status launch_specialised(const AttentionCall& call, const AttentionPlan& plan, void* stream) {
    const tilecast_attention_problem& p = call.given;
    const int units = smaller(plan.units, plan.works);
    const bool are_uneven = has_lengths_on_device(p);
    TmaAttentionArguments all{call.arguments,
                              {plan.works, (plan.works - 1) / units + 1, Divisor::of(units), are_uneven},
                              {},
                              {},
                              {}};
    if (const int keys = box_keys(call, plan.instance->tile_keys)) {
        all.box_keys = Divisor::of(keys);
        const MappedTensor tensors[] = {mapped(p, call.arguments.k, p.head_size, keys, all.k),
                                        mapped(p, call.arguments.v, p.value_size, keys, all.v)};
        TILECAST_TRY(gpu::encode_tensor_maps(tensors));
    }
    int64_t blocks = 0;
    for (int round = 0; round < all.rounds.rounds; round = all.rounds.end_of_generation(round))
        blocks += smaller(units, plan.works - round * units);
    return gpu::launch(*plan.instance, {blocks}, &all, stream);
}

}  // namespace tilecast::TILECAST_BACKEND
