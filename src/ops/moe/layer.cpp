#include "ops/moe/layer.hpp"

#include <cstddef>

#include "common/argument_checks.hpp"
#include "common/overlap.hpp"
#include "common/sized_struct.hpp"

namespace tilecast::TILECAST_BACKEND {
namespace {

tilecast_status check_float(const char* name, int dtype) {
    if (dtype == TILECAST_FP16 || dtype == TILECAST_BF16 || dtype == TILECAST_FP32) return TILECAST_SUCCESS;
    return fail(TILECAST_BAD_ENUM, "%s is %d; it must be fp16, bf16 or fp32", name, dtype);
}

tilecast_status check_sizes(const tilecast_moe_layer& l) {
    TILECAST_TRY(check_size("tokens", l.tokens));
    TILECAST_TRY(check_size("hidden", l.hidden));
    TILECAST_TRY(check_size("intermediate", l.intermediate));
    TILECAST_TRY(check_size("experts", l.experts));
    TILECAST_TRY(check_size("top_k", l.top_k));
    TILECAST_TRY(check_size("tokens * top_k", l.tokens * l.top_k));
    TILECAST_TRY(check_size("split_k", l.split_k));
    TILECAST_TRY(check_size("expert_map_size", l.expert_map_size));
    if ((l.expert_map != nullptr) == (l.expert_map_size != 0)) return TILECAST_SUCCESS;
    return fail(TILECAST_BAD_SIZE, "expert_map_size is %" PRId64 ", and expert_map is %s", l.expert_map_size,
                l.expert_map != nullptr ? "given" : "NULL");
}

tilecast_status read_routes(tilecast_moe_layer& l, Layer& layer) {
    if (l.id_bytes == 0) l.id_bytes = sizeof(int32_t);
    if (l.id_bytes != sizeof(int32_t) && l.id_bytes != sizeof(int64_t))
        return fail(TILECAST_BAD_SIZE, "id_bytes is %d; it must be 4 or 8", l.id_bytes);
    TILECAST_TRY(check_alignment("topk_ids", l.topk_ids, l.id_bytes));
    TILECAST_TRY(check_alignment("expert_map", l.expert_map, sizeof(int32_t)));
    const int64_t slots = l.tokens * l.top_k;
    layer.ids = {static_cast<char*>(const_cast<void*>(l.topk_ids)),
                 slots * l.id_bytes,
                 l.id_bytes,
                 1,
                 static_cast<int>(slots),
                 l.id_bytes};

    if (l.topk_weights_dtype == 0) l.topk_weights_dtype = TILECAST_FP32;
    TILECAST_TRY(check_float("topk_weights_dtype", l.topk_weights_dtype));
    return read_matrix(
        {"topk_weights", l.topk_weights, l.tokens, l.top_k, 0, l.topk_weights_dtype, 0, TILECAST_ROW_MAJOR},
        layer.weights);
}

tilecast_status check_experts(const char* name, const tilecast_moe_layer& l,
                              const tilecast_experts& experts) {
    if (experts.input_dtype != 0) {
        const Dtype* const type = find_dtype(experts.input_dtype);
        if (type == nullptr || type->bits > 8 || *type->results == '\0')
            return fail(TILECAST_BAD_ENUM, "%s.input_dtype is %d; it must be 0, an 8-bit type or MXFP4", name,
                        experts.input_dtype);
    } else if (experts.input_scale != nullptr) {
        return fail(TILECAST_UNSUPPORTED_PROBLEM, "%s.input_scale is given, and its input_dtype is not",
                    name);
    }
    if (experts.expert_stride != 0 || l.experts <= 1 || l.hidden == 0 || l.intermediate == 0)
        return TILECAST_SUCCESS;
    return fail(TILECAST_BAD_STRIDE, "%s.expert_stride is 0, and there are %" PRId64 " experts", name,
                l.experts);
}

}  // namespace

tilecast_status read_layer(const tilecast_moe_layer* given, Layer& layer) {
    tilecast_moe_layer& l = layer.given;
    TILECAST_TRY(read_struct("layer", given, offsetof(tilecast_moe_layer, split_k), l));
    TILECAST_TRY(check_reserved("layer", l.reserved));
    TILECAST_TRY(check_sizes(l));
    TILECAST_TRY(check_float("dtype", l.dtype));
    TILECAST_TRY(
        read_matrix({"x", l.x, l.tokens, l.hidden, l.x_stride, l.dtype, 0, TILECAST_ROW_MAJOR}, layer.x));
    TILECAST_TRY(read_matrix({"out", l.out, l.tokens, l.hidden, l.out_stride, l.dtype, 0, TILECAST_ROW_MAJOR},
                             layer.out));
    TILECAST_TRY(read_routes(l, layer));
    TILECAST_TRY(check_experts("w1", l, l.w1));
    return check_experts("w2", l, l.w2);
}

tilecast_status check_memory(const Layer& layer) {
    const tilecast_moe_layer& l = layer.given;
    const Region out = region_of("out", layer.out), x = region_of("x", layer.x);
    const Region workspace = span_of("workspace", l.workspace, l.workspace_bytes);
    const Region routes[] = {region_of("topk_ids", layer.ids), region_of("topk_weights", layer.weights),
                             span_of("expert_map", l.expert_map, l.expert_map_size * sizeof(int32_t))};
    // `out` may be x, which is read before the last kernel starts.
    for (const Region& region : {out, x}) {
        TILECAST_TRY(check_present(region));
        TILECAST_TRY(check_apart(workspace, region));
    }
    for (const Region& region : routes) {
        TILECAST_TRY(check_present(region));
        TILECAST_TRY(check_apart(workspace, region));
        TILECAST_TRY(check_apart(out, region));
    }
    return check_present(workspace);
}

}  // namespace tilecast::TILECAST_BACKEND
