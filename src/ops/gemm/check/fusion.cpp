// Reading a problem's epilogue.
#include <tilecast/ops/gemm/scales.hpp>

#include <cmath>
#include <cstring>

#include "common/argument_checks.hpp"
#include "common/dtype.hpp"
#include "common/message.hpp"
#include "ops/gemm/check/problem.hpp"

namespace tilecast::TILECAST_BACKEND {
namespace {

static_assert(static_cast<int>(Activation::relu2) == TILECAST_ACTIVATION_RELU2);

tilecast_status read_bias(const tilecast_problem& p, Problem& problem) {
    // A caller may describe a bias or a residual that this call leaves out, but not with nonsense.
    if (p.bias == nullptr) {
        if (p.bias_dtype != 0 && find_dtype(p.bias_dtype) == nullptr)
            return refuse_dtype("bias", p.bias_dtype);
        return check_stride("bias", "_batch_stride", p.bias_batch_stride, 1);
    }
    const int dtype = p.bias_dtype != 0 ? p.bias_dtype : p.c_dtype;
    Matrix& bias = problem.fusion.bias;
    if (find_dtype(dtype) != nullptr && dtype != p.c_dtype && dtype != TILECAST_FP32) {
        return fail(TILECAST_UNSUPPORTED_PROBLEM, "bias_dtype is %s; it must be fp32 or C's type, %s",
                    find_dtype(dtype)->name, find_dtype(p.c_dtype)->name);
    }
    TILECAST_TRY(read_matrix({"bias", p.bias, 1, p.n, 0, dtype, 0, TILECAST_ROW_MAJOR}, bias));
    bias.row_stride = 0;
    bias.rows = problem.c.rows;
    return read_batch_stride("bias", p.bias_batch_stride, problem.batch.count, dtype, bias);
}

tilecast_status read_residual(const tilecast_problem& p, Problem& problem) {
    if (p.residual == nullptr) {
        TILECAST_TRY(check_stride("residual", "_stride", p.residual_stride, 1));
        return check_stride("residual", "_batch_stride", p.residual_batch_stride, 1);
    }
    Matrix& residual = problem.fusion.residual;
    TILECAST_TRY(read_matrix({"residual", p.residual, p.m, problem.c.columns, p.residual_stride, p.c_dtype,
                              p.c_order, TILECAST_ROW_MAJOR},
                             residual));
    return read_batch_stride("residual", p.residual_batch_stride, problem.batch.count, p.c_dtype, residual);
}

tilecast_status read_functor(const tilecast_problem& p, Problem& problem) {
    problem.functor = p.functor;
    problem.functor_bytes = p.functor_arguments_bytes;
    if (p.functor == nullptr && (p.functor_arguments != nullptr || p.functor_arguments_bytes != 0))
        return fail(TILECAST_NULL_POINTER, "functor_arguments are given, and functor is NULL");
    if (p.functor_arguments_bytes == 0) return TILECAST_SUCCESS;
    if (p.functor_arguments == nullptr) return fail(TILECAST_NULL_POINTER, "functor_arguments is NULL");
    if (p.functor_arguments_bytes > Fusion::most_functor_bytes) {
        return fail(TILECAST_BAD_SIZE, "functor_arguments_bytes is %zu; a functor has at most %d",
                    p.functor_arguments_bytes, Fusion::most_functor_bytes);
    }
    std::memcpy(problem.fusion.functor, p.functor_arguments, p.functor_arguments_bytes);
    return TILECAST_SUCCESS;
}

bool has_broadcast(const Fusion& fusion) {
    return fusion.row_scales.data != nullptr || fusion.column_scales.data != nullptr ||
           fusion.bias.data != nullptr || fusion.activation == Activation::relu ||
           fusion.activation == Activation::silu;
}

FusionLevel level_of(const Problem& problem) {
    const Fusion& fusion = problem.fusion;
    const Activation activation = fusion.activation;

    const bool gated = is_gate_in_registers(activation, problem.b_dtype == TILECAST_MXFP4);
    const bool adds = fusion.residual.data != nullptr;
    if (fusion.beta != 0 || problem.functor != nullptr || activation == Activation::gelu ||
        activation == Activation::gelu_tanh || (activation > Activation::swiglu && !gated))
        return FusionLevel::all;
    if (gated || adds) {
        const Matrix& c = problem.c;
        const bool in_vectors =
            c.has_aligned_rows() && int64_t{c.columns} * c.element_bytes % vector_bytes == 0;
        return in_vectors && (gated ? !adds : fusion.residual.has_aligned_rows())
                   ? FusionLevel::residual_or_gated
                   : FusionLevel::all;
    }
    if (fusion.has_broadcast) return FusionLevel::broadcast;
    return fusion.alpha != 1 ? FusionLevel::scalar : FusionLevel::none;
}

}  // namespace

tilecast_status read_fusion(const tilecast_problem& given, Problem& problem) {
    if (given.activation < TILECAST_ACTIVATION_NONE || given.activation > TILECAST_ACTIVATION_RELU2)
        return fail(TILECAST_BAD_ENUM, "activation is %d, which is no tilecast_activation", given.activation);
    Fusion& fusion = problem.fusion;
    fusion.activation = static_cast<Activation>(given.activation);
    fusion.alpha = given.alpha != nullptr ? *given.alpha : 1;
    if (has_e8m0(given.b_dtype) && !has_e8m0(given.a_dtype)) {
        if (std::isfinite(fusion.alpha) && std::isinf(fusion.alpha * e8m0_headroom)) {
            return fail(TILECAST_UNSUPPORTED_PROBLEM,
                        "alpha is %g, and must be below 2^126 with E8M0 scales and a 16-bit A",
                        static_cast<double>(fusion.alpha));
        }
        fusion.alpha *= e8m0_headroom;
    }
    fusion.beta = given.beta != nullptr ? *given.beta : 0;
    if (fusion.beta != 0 && is_gated(fusion.activation)) {
        return fail(TILECAST_UNSUPPORTED_PROBLEM,
                    "beta must be 0 with SwiGLU or GeGLU, whose C has half as many columns as the product; "
                    "give C as the residual");
    }
    TILECAST_TRY(read_bias(given, problem));
    TILECAST_TRY(read_residual(given, problem));
    TILECAST_TRY(read_functor(given, problem));
    fusion.has_broadcast = has_broadcast(fusion);
    fusion.level = larger(fusion.level, level_of(problem));
    if (fusion.level != FusionLevel::none && given.c_dtype == TILECAST_INT32) {
        return fail(
            TILECAST_UNSUPPORTED_PROBLEM,
            "alpha, beta, a bias, an activation, a residual or a functor needs a floating-point C, and "
            "c_dtype is int32");
    }
    return TILECAST_SUCCESS;
}

}  // namespace tilecast::TILECAST_BACKEND
