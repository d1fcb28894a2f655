#include "ops/gemm/select/suitability.hpp"

#include <climits>

namespace tilecast::TILECAST_BACKEND {
namespace {

bool takes_scales(const InstanceRow& instance, const GemmDesc& desc) {
    if (instance.scale_depth == 0 || desc.scale_span == 0) return instance.scale_depth == desc.scale_span;
    return desc.scale_span % instance.scale_depth == 0;
}

bool has_functor(const InstanceRow& instance, const char* name) {
    if (instance.functor == nullptr || name == nullptr) return instance.functor == nullptr && name == nullptr;
    return std::string_view(instance.functor->name) == name;
}

bool fits(const Device& device, const InstanceRow& instance) {
    return instance.shared_bytes <= device.block_shared_bytes &&
           device.clusters[instance.cluster.m * instance.cluster.n] > 0;
}

}  // namespace

int deepest_k(const GemmDesc& desc) {
    // With block scales, each block's int32 sum is added to an fp32 one.
    if (desc.a_dtype != TILECAST_INT8 || desc.scale_span != 0) return INT_MAX;
    constexpr int least_int8 = -128, least_int4 = -8;
    return INT32_MAX / (least_int8 * (desc.b_dtype == TILECAST_INT4 ? least_int4 : least_int8));
}

std::optional<Obstacle> obstacle_to(const GemmDesc& desc, const Device& device, const TargetRow& target,
                                    const InstanceRow& instance) {
    if (instance.a_dtype != desc.a_dtype || instance.b_dtype != desc.b_dtype ||
        instance.c_dtype != desc.c_dtype)
        return Obstacle::dtype;
    if (!takes_scales(instance, desc)) return Obstacle::scales;
    if (!has_functor(instance, desc.functor)) return Obstacle::functor;
    if (takes_preshuffled_b(instance) != desc.has_preshuffled_b()) return Obstacle::b_format;
    if (desc.has_preshuffled_b() && std::string_view(target.name) != desc.b_target.data())
        return Obstacle::b_target;
    if (desc.k > deepest_k(desc)) return Obstacle::overflow;
    if (!fits(device, instance)) return Obstacle::shared_memory;
    if (instance.loads == Loads::elements) return std::nullopt;
    if (desc.k > 0 && (desc.a.major != a_major(instance) || desc.b.major != b_major(instance)))
        return Obstacle::layout;
    if (desc.gated && (instance.direct || b_major(instance) != Major::k || stores_columns(instance)))
        return Obstacle::gate;
    // These copy whole panels, in which the gate's rows cannot be interleaved.
    if (desc.gated && desc.has_preshuffled_b() && (instance.loads == Loads::tma || streams(instance)))
        return Obstacle::gate;
    // A group starts at any row, which would misalign vectors that run along M.
    if (desc.has_counts() && (a_major(instance) != Major::k || stores_columns(instance)))
        return Obstacle::groups;
    return std::nullopt;
}

bool round_alike(const InstanceRow& one, const InstanceRow& other) {
    // wgmma takes K in order whatever the tile. The other pipelines' orders follow from their tiles.
    return &one == &other || (one.loads == Loads::tma && other.loads == Loads::tma &&
                              one.direct == other.direct && stores_columns(one) == stores_columns(other));
}

}  // namespace tilecast::TILECAST_BACKEND
