// The fused epilogue, as a kernel's argument:
//
//     C = functor(activation(alpha * scales * accumulator + bias + beta * C) + residual)
#pragma once

#include <tilecast/core/matrix.hpp>

namespace tilecast {

/// As tilecast_activation.
enum class Activation { none, relu, gelu, gelu_tanh, silu, swiglu, geglu, geglu_tanh, swiglu_oai, relu2 };

/// Whether it makes one element of C from two accumulators: those of a gate and of "up".
TILECAST_HOST_DEVICE constexpr bool is_gated(Activation activation) {
    return activation >= Activation::swiglu && activation <= Activation::swiglu_oai;
}

/// Whether the gate's rows are the first half of B's, and do not alternate with the others.
TILECAST_HOST_DEVICE constexpr bool gate_is_first_half(Activation activation) {
    return activation >= Activation::swiglu && activation < Activation::swiglu_oai;
}

/// Whether Hopper applies it to the accumulators where they are. Each such gate takes compile time, so
/// gpt-oss's is one only with that model's format.
TILECAST_HOST_DEVICE constexpr bool is_gate_in_registers(Activation activation, bool has_mxfp4_b) {
    return activation == Activation::swiglu || (activation == Activation::swiglu_oai && has_mxfp4_b);
}

/// How much of a Fusion is in use. Each level includes those before it, and costs more.
enum class FusionLevel {
    none,
    scalar,             ///< alpha and the scales of whole tensors
    broadcast,          ///< scales of rows and of columns, a bias for each column, ReLU and SiLU
    residual_or_gated,  ///< a residual or else a gate in registers, on a C of whole, aligned vectors
    all,
};

/// Its matrices are indexed as the kernel's accumulators are, with a stride of 0 along a side on which they
/// do not depend. Those that are not in use have no data.
struct Fusion {
    static constexpr int most_functor_bytes = 128;

    FusionLevel level;
    float alpha;
    Matrix tensor_scales[2];
    Matrix row_scales, column_scales;
    Matrix bias;      ///< fp32, or of C's type
    Matrix residual;  ///< indexed as C is
    float beta;
    Activation activation;
    bool has_broadcast;  ///< whether it uses anything that the level `broadcast` adds
    bool is_transposed;  ///< whether the kernel's rows are the caller's columns
    alignas(16) char functor[most_functor_bytes];

    /// For C's transpose.
    Fusion transposed() const {
        Fusion other = *this;
        other.row_scales = column_scales.transposed();
        other.column_scales = row_scales.transposed();
        other.bias = bias.transposed();
        other.residual = residual.transposed();
        other.is_transposed = !is_transposed;
        if (bias.data != nullptr || level == FusionLevel::residual_or_gated) other.level = FusionLevel::all;
        return other;
    }

    template <class Visit>
    void describe(Visit& visit, int batches) const {
        const auto span = [&](const char* name, const Matrix& matrix) {
            const int64_t bytes = matrix.span_bytes(batches);
            visit(name, matrix.data, 1, bytes, bytes, false);
        };
        for (const Matrix& scale : tensor_scales) span("a tensor's scale", scale);
        span("scales", row_scales);
        span("scales", column_scales);
        span("the bias", bias);
        span("the residual", residual);
    }
};

struct NoFunctor {};

template <class Config>
struct ConfiguredFunctor {
    using Type = NoFunctor;
};
template <class Config>
    requires requires { typename Config::Functor; }
struct ConfiguredFunctor<Config> {
    using Type = typename Config::Functor;
};
/// The user's functor, if the Config names one.
template <class Config>
using FunctorOf = typename ConfiguredFunctor<Config>::Type;

/// How many bytes of arguments a caller passes for it.
template <class Functor>
inline constexpr unsigned functor_bytes = __is_empty(Functor) ? 0 : sizeof(Functor);

}  // namespace tilecast
