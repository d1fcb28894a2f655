#include "ops/moe/moe.hpp"

#include <tilecast/ops/moe/arguments.hpp>
#include <tilecast/ops/moe/table.hpp>

#include <algorithm>
#include <cinttypes>

#include "common/argument_checks.hpp"
#include "common/sized_struct.hpp"
#include "ops/gemm/run.hpp"
#include "ops/moe/product.hpp"

namespace tilecast::TILECAST_BACKEND {
namespace {

/// A layer's kernels: the sort of its slots, two grouped GEMMs, and the weighted sum.
class Launches {
public:
    Launches(const tilecast_library& library, const Layer& layer) : library_(library), layer_(layer) {}

    /// `workspace` need not exist until run().
    tilecast_status prepare(char* workspace) {
        const tilecast_moe_layer& l = layer_.given;
        const int slots = layer_.slots(), bytes = layer_.x.element_bytes;
        WorkspaceLayout layout(workspace);
        route_ = {.ids = layer_.ids,
                  .top_k = Divisor::of(larger<unsigned>(l.top_k, 1)),
                  .experts = static_cast<int>(l.experts),
                  .expert_map_size = static_cast<int>(l.expert_map_size),
                  .expert_map = l.expert_map,
                  .expert_rows = add<int32_t>(layout, l.experts),
                  .row_tokens = add<int32_t>(layout, slots),
                  .routes = {add<int32_t>(layout, slots), add<int32_t>(layout, slots)}};
        const Matrix activated = layout.add_packed(slots, static_cast<int>(l.intermediate), bytes);

        // What only the first product needs is free again for the second.
        WorkspaceLayout of_first = layout;
        TILECAST_TRY(first_.prepare(library_, layer_, l.w1, route_.expert_rows,
                                    {"w1", layer_.x, activated, &route_, l.activation, 1, false}, of_first));
        const Matrix results = layout.add_packed(slots, layer_.out.columns, bytes);
        TILECAST_TRY(second_.prepare(
            library_, layer_, l.w2, route_.expert_rows,
            {"w2", activated, results, nullptr, TILECAST_ACTIVATION_NONE, l.split_k, true}, layout));
        workspace_bytes_ = is_empty() ? 0 : larger(layout.bytes(), of_first.bytes());

        const int columns = CombineArguments::thread_columns(second_.plan().tiling.parts > 1, bytes);
        const int token_blocks = larger(1, ceil_div(layer_.out.columns, CombineArguments::threads * columns));
        combine_ = {.routes = route_.routes,
                    .weights = layer_.weights,
                    .out = layer_.out,
                    .weights_type = output_type(l.topk_weights_dtype),
                    .out_type = output_type(l.dtype),
                    .token_blocks = Divisor::of(token_blocks),
                    .c = results,
                    .partials = {},
                    .integer_partials = has_integer_partials(second_.problem()),
                    .fusion = second_.problem().fusion,
                    .experts = larger(1, route_.experts),
                    .is_settled = slots > 0 && second_.plan().instance != nullptr};
        return check_size("the count of blocks that add up the experts' results", l.tokens * token_blocks);
    }

    bool is_empty() const { return layer_.out.rows == 0 || layer_.out.columns == 0; }
    uint64_t workspace_bytes() const { return workspace_bytes_; }
    const Product& first() const { return first_; }
    const Product& second() const { return second_; }

    tilecast_status run(void* stream) {
        const DeviceTarget* on = nullptr;
        TILECAST_TRY(current_device_target(library_, on));
        if (on->target == nullptr) return refuse_device("library", library_, on->device);
        const tilecast_moe_layer& l = layer_.given;
        const Region written[] = {region_of("out", layer_.out),
                                  span_of("workspace", l.workspace, l.workspace_bytes)};
        TILECAST_TRY(first_.check_memory(written));
        TILECAST_TRY(second_.check_memory(written));

        const MoeTable& kernels = *on->target->moe;
        if (route_.copies.data != nullptr) route_.expert_blocks = Divisor::of(copying_blocks(on->device));
        if (layer_.slots() > 0) {
            TILECAST_TRY(gpu::launch(kernels.route(), {(l.experts + 1) * route_.expert_blocks.value}, &route_,
                                     stream));
        }
        TILECAST_TRY(first_.run(library_, stream, nullptr));
        TILECAST_TRY(second_.run(library_, stream, &combine_.partials));
        return gpu::launch(kernels.combine(), {l.tokens * combine_.token_blocks.value}, &combine_, stream);
    }

private:
    /// For each expert. Two blocks fit a compute unit, and a popular expert should not be left to one.
    int copying_blocks(const Device& device) const {
        constexpr int least = 2, most = 16;
        return std::clamp(2 * device.units / route_.experts, least, most);
    }

    template <class T>
    static T* add(WorkspaceLayout& layout, int64_t count) {
        return reinterpret_cast<T*>(layout.add_bytes(count * sizeof(T)));
    }

    const tilecast_library& library_;
    const Layer& layer_;
    RouteArguments route_{};
    Product first_, second_;
    CombineArguments combine_{};
    uint64_t workspace_bytes_ = 0;
};

/// Any address stands for a workspace that is missing. NULL would stand for no groups and no gather.
char* address_of_workspace(const Layer& layer) {
    void* const given = layer.given.workspace;
    return given != nullptr ? static_cast<char*>(given) : reinterpret_cast<char*>(WorkspaceLayout::alignment);
}

}  // namespace

tilecast_status moe(const tilecast_library& library, const tilecast_moe_layer* given, void* stream) {
    Layer layer;
    TILECAST_TRY(read_layer(given, layer));
    Launches launches(library, layer);
    TILECAST_TRY(launches.prepare(address_of_workspace(layer)));
    if (launches.is_empty()) return TILECAST_SUCCESS;
    if (layer.given.workspace_bytes < launches.workspace_bytes()) {
        return fail(TILECAST_SHORT_WORKSPACE,
                    "the layer needs %" PRIu64 " bytes of workspace, and workspace_bytes is %zu",
                    launches.workspace_bytes(), layer.given.workspace_bytes);
    }
    TILECAST_TRY(check_memory(layer));
    return launches.run(stream);
}

tilecast_status get_moe_workspace_bytes(const tilecast_library& library, const tilecast_moe_layer* given,
                                        size_t* bytes) {
    if (bytes == nullptr) return fail(TILECAST_NULL_POINTER, "bytes is NULL");
    Layer layer;
    TILECAST_TRY(read_layer(given, layer));
    Launches launches(library, layer);
    TILECAST_TRY(launches.prepare(address_of_workspace(layer)));
    *bytes = launches.workspace_bytes();
    return TILECAST_SUCCESS;
}

tilecast_status get_moe_plans(const tilecast_library& library, const tilecast_moe_layer* given,
                              tilecast_plan* with_w1, tilecast_plan* with_w2) {
    Layer layer;
    TILECAST_TRY(read_layer(given, layer));
    Launches launches(library, layer);
    TILECAST_TRY(launches.prepare(address_of_workspace(layer)));
    TILECAST_TRY(check_output("with_w2", with_w2));
    TILECAST_TRY(write_struct("with_w1", described(launches.first().plan()), with_w1));
    return write_struct("with_w2", described(launches.second().plan()), with_w2);
}

}  // namespace tilecast::TILECAST_BACKEND
