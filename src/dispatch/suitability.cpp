#include "dispatch/suitability.hpp"

#include <climits>

#include "dispatch/rows.hpp"

namespace tilecast::TILECAST_BACKEND {
namespace {

bool takes_scales(const InstanceRow& instance, const Request& request) {
    if (instance.scale_depth == 0 || request.scale_span == 0)
        return instance.scale_depth == request.scale_span;
    return request.scale_span % instance.scale_depth == 0;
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

int deepest_k(const Request& request) {
    // With block scales, each block's int32 sum is added to an fp32 one.
    if (request.a_dtype != TILECAST_INT8 || request.scale_span != 0) return INT_MAX;
    constexpr int least_int8 = -128, least_int4 = -8;
    return INT32_MAX / (least_int8 * (request.b_dtype == TILECAST_INT4 ? least_int4 : least_int8));
}

std::optional<Obstacle> obstacle_to(const Request& request, const Device& device, const TargetRow& target,
                                    const InstanceRow& instance) {
    if (instance.a_dtype != request.a_dtype || instance.b_dtype != request.b_dtype ||
        instance.c_dtype != request.c_dtype)
        return Obstacle::dtype;
    if (!takes_scales(instance, request)) return Obstacle::scales;
    if (!has_functor(instance, request.functor)) return Obstacle::functor;
    if (takes_preshuffled_b(instance) != request.has_preshuffled_b()) return Obstacle::b_format;
    if (request.has_preshuffled_b() && std::string_view(target.name) != request.b_target.data())
        return Obstacle::b_target;
    if (request.k > deepest_k(request)) return Obstacle::overflow;
    if (!fits(device, instance)) return Obstacle::shared_memory;
    if (instance.loads == Loads::elements) return std::nullopt;
    if (request.k > 0 && (request.a.major != a_major(instance) || request.b.major != b_major(instance)))
        return Obstacle::layout;
    if (request.gated && (instance.direct || b_major(instance) != Major::k || stores_columns(instance)))
        return Obstacle::gate;
    // A group starts at any row, which would misalign vectors that run along M.
    if (request.grouped && (a_major(instance) != Major::k || stores_columns(instance)))
        return Obstacle::groups;
    return std::nullopt;
}

bool round_alike(const InstanceRow& one, const InstanceRow& other) {
    // wgmma takes K in order whatever the tile. The other pipelines' orders follow from their tiles.
    return &one == &other || (one.loads == Loads::tma && other.loads == Loads::tma &&
                              one.direct == other.direct && stores_columns(one) == stores_columns(other));
}

}  // namespace tilecast::TILECAST_BACKEND
