#include "ops/moe/product.hpp"

#include <tilecast/core/number.hpp>

#include "common/dtype.hpp"
#include "ops/gemm/run.hpp"
#include "ops/quantize/quantize.hpp"
#include "tuning/log.hpp"

namespace tilecast::TILECAST_BACKEND {
namespace {

int64_t stride_of(const Matrix& matrix) { return matrix.row_stride / matrix.element_bytes; }

tilecast_problem grouped_gemm(const Layer& layer, const tilecast_experts& experts,
                              const Product::Form& form) {
    const int dtype = layer.given.dtype;
    tilecast_problem p{};
    p.struct_size = sizeof(p);
    p.m = form.output.rows;
    p.n = int64_t{form.output.columns} * (is_gated(static_cast<Activation>(form.activation)) ? 2 : 1);
    p.k = form.input.columns;
    p.a = form.input.data;
    p.a_stride = stride_of(form.input);
    p.c = form.output.data;
    p.c_stride = stride_of(form.output);
    p.a_dtype = p.c_dtype = dtype;
    p.activation = form.activation;
    p.split_k = form.split_k;
    p.batch_count = larger<int64_t>(layer.given.experts, 1);

    p.b = experts.w;
    p.b_stride = experts.stride;
    p.b_batch_stride = experts.expert_stride;
    p.b_dtype = experts.dtype != 0 ? experts.dtype : dtype;
    p.b_order = experts.order;
    p.b_preshuffled = experts.preshuffled;
    p.b_scales = experts.scales;
    p.b_global_scales = experts.global_scales;
    p.b_zero_points = experts.zero_points;
    p.bias = experts.bias;
    p.bias_dtype = experts.bias_dtype;
    p.bias_batch_stride = experts.bias_expert_stride;
    p.instance = experts.instance;
    return p;
}

}  // namespace

tilecast_status Product::prepare(const tilecast_library& library, const Layer& layer,
                                 const tilecast_experts& experts, const int32_t* expert_rows,
                                 const Form& form, WorkspaceLayout& layout) {
    name_ = form.name;
    tilecast_problem p = grouped_gemm(layer, experts, form);
    p.group_rows = expert_rows;
    if (experts.input_dtype != 0) quantize_into(experts, form, layout, p);
    TILECAST_TRY(named(read_problem(&p, problem_)));
    if (problem_.is_empty() || layer.given.experts == 0) return TILECAST_SUCCESS;

    const bool follows_routing = experts.input_dtype == 0 && form.route != nullptr;
    problem_.batch.is_settled = !follows_routing;
    if (follows_routing) {
        problem_.gathered_rows = form.route->row_tokens;
        problem_.a.rows = form.input.rows;
    }
    problem_.keeps_partials = form.keeps_partials;
    // The plan does not depend on the caller's workspace, and so neither do the bits.
    problem_.workspace_bytes = SIZE_MAX;
    TILECAST_TRY(named(select_plan(library, problem_, desc_, plan_)));
    if (follows_routing && plan_.repacks_a) have_routing_copy(*form.route, layout);
    problem_.workspace_bytes = plan_.workspace_bytes;
    problem_.workspace = layout.add_bytes(plan_.workspace_bytes);
    return TILECAST_SUCCESS;
}

/// The plan's copy of A then takes no launch of its own.
void Product::have_routing_copy(RouteArguments& route, WorkspaceLayout& layout) {
    Matrix& a = problem_.a;
    route.tokens = a;
    a = route.copies = layout.add_packed(problem_.c.rows, a.columns, a.element_bytes);
    problem_.gathered_rows = nullptr;
    plan_.repacks_a = false;
    plan_.workspace_bytes -= a.rows * a.row_stride;
    if (plan_.workspace_bytes == WorkspaceLayout::alignment) plan_.workspace_bytes = 0;
}

/// The quantizer writes each token to all its rows, so that the GEMM finds their scales in order.
void Product::quantize_into(const tilecast_experts& experts, const Form& form, WorkspaceLayout& layout,
                            tilecast_problem& p) {
    const int rows = form.output.rows, k = form.input.columns;
    if (form.route != nullptr)
        scattered_ = {form.route->routes.rows, static_cast<int>(form.route->top_k.value)};
    const Dtype& type = *find_dtype(experts.input_dtype);
    const Matrix codes = layout.add_packed(rows, static_cast<int>(type.elements_for(k)), 1);
    const int64_t stride = codes.row_stride * type.per_byte;
    const int scaling = experts.input_scale != nullptr                      ? TILECAST_SCALING_TENSOR
                        : type.group != 0                                   ? TILECAST_SCALING_GROUPS
                        : experts.scales.scaling == TILECAST_SCALING_BLOCKS ? TILECAST_SCALING_BLOCKS
                                                                            : TILECAST_SCALING_ROWS;
    const int64_t row_bytes =
        type.group != 0
            ? ceil_div(k, type.group)
            : int64_t{sizeof(float)} * (scaling == TILECAST_SCALING_BLOCKS ? ceil_div(k, scale_block) : 1);
    void* const scales = experts.input_scale == nullptr ? layout.add_bytes(rows * row_bytes) : nullptr;
    quantization_ = {.struct_size = sizeof(quantization_),
                     .rows = rows,
                     .k = k,
                     .in = p.a,
                     .out = codes.data,
                     .scales = type.group == 0 ? static_cast<float*>(scales) : nullptr,
                     .in_stride = p.a_stride,
                     .out_stride = stride,
                     .scales_row_stride = 0,
                     .scales_k_stride = 0,
                     .in_dtype = p.a_dtype,
                     .out_dtype = experts.input_dtype,
                     .scaling = scaling,
                     .reserved = 0,
                     .e8m0_scales = type.group != 0 ? static_cast<uint8_t*>(scales) : nullptr,
                     .static_scale = experts.input_scale};
    p.a = codes.data;
    p.a_stride = stride;
    p.a_dtype = experts.input_dtype;
    p.a_scales.data = scales != nullptr ? scales : static_cast<const void*>(experts.input_scale);
    p.a_scales.scaling = scaling;
}

tilecast_status Product::check_memory(const Region (&written)[2]) const {
    if (plan_.instance == nullptr) return TILECAST_SUCCESS;
    if (quantization_.static_scale != nullptr) {
        for (const Region& region : written)
            TILECAST_TRY(named(
                check_apart(region, span_of("input_scale", quantization_.static_scale, sizeof(float)))));
    }
    return named(check_weights(problem_, written));
}

tilecast_status Product::run(const tilecast_library& library, void* stream, Partials* kept) const {
    if (plan_.instance == nullptr) return TILECAST_SUCCESS;
    if (quantization_.out_dtype != 0) TILECAST_TRY(quantize_rows(library, quantization_, scattered_, stream));
    log_problem(key_of(desc_), desc_.m);
    return run_plan(plan_, problem_, stream, kept);
}

tilecast_status Product::named(tilecast_status status) const {
    if (status != TILECAST_SUCCESS) add_to_message(" (in the product whose B is %s)", name_);
    return status;
}

}  // namespace tilecast::TILECAST_BACKEND
