// Applying a Fusion to a run of accumulators, and storing it. This is long, so callers compile it once, in a
// loop.
#pragma once

#include <tilecast/ops/gemm/epilogue/activation.hpp>
#include <tilecast/ops/gemm/epilogue/store.hpp>
#include <tilecast/ops/gemm/plain_variant.hpp>

namespace tilecast {

/// What stands in for a missing bias. Adding it changes no bit, not even those of -0.
inline constexpr float no_bias = -0.0F;

/// Alpha times the scales of whole tensors.
TILECAST_DEVICE float common_factor(const Fusion& fusion, int batch) {
    if (fusion.level == FusionLevel::none) return 1;
    const auto scale = [&](const Matrix& tensor) TILECAST_INLINE {
        return tensor.data != nullptr ? arch::load_global<float>(tensor.at(batch, 0, 0)) : 1;
    };
    const float first = scale(fusion.tensor_scales[0]), second = scale(fusion.tensor_scales[1]);
    return fusion.alpha * first * second;
}

/// Every path to C rounds in these same steps, so that they give the same bits.
TILECAST_DEVICE float scaled_and_biased(float sum, float row_factor, float column_scale, float bias) {
    return arch::multiply_add(sum * row_factor, column_scale, bias);
}

/// Element `i` of some words that hold elements of type T.
template <class T, class Array>
TILECAST_DEVICE float value_in(const Array& words, int i) {
    if constexpr (sizeof(T) == 4) {
        return bit_cast<float>(unsigned{words[i]});
    } else {
        return arch::unpack<T>(words[i / 2], i % 2 != 0);
    }
}

/// Neighbouring elements of a row, as they lie in memory. They are converted only where they are used, so
/// that several such loads are in flight together.
template <class T, int Count>
class LoadedRun {
    static constexpr int size = sizeof(T), bytes = Count * size, piece = smaller(bytes, vector_bytes);

public:
    /// Those past the end of the row stay as they were. With `in_halves`, the run takes the row's two halves
    /// in turn, as a gated activation's accumulators do.
    TILECAST_DEVICE void load(const Matrix& matrix, int batch, int row, int column, bool in_halves = false) {
        const char* first = matrix.at(batch, row, in_halves ? column / 2 : column);
        const int64_t to_odd = matrix.column_stride * (in_halves ? matrix.columns / 2 : 1);
        const int64_t to_even = matrix.column_stride - (in_halves ? to_odd : 0);
        const int left = matrix.columns - column;
        if constexpr (Count > 1) {
            if (!in_halves && left >= Count && matrix.column_stride == size &&
                reinterpret_cast<uintptr_t>(first) % piece == 0)
                return load_whole(first);
        }
        TILECAST_UNROLL
        for (int i = 0; i < Count; first += i++ % 2 == 0 ? to_odd : to_even) {
            if (i < left)
                words_[i * size / 4] |= unsigned{arch::load_global<BitsOf<T>>(first)} << i * size % 4 * 8;
        }
    }

    TILECAST_DEVICE float operator[](int i) const { return value_in<T>(words_, i); }

private:
    TILECAST_DEVICE void load_whole(const char* first) {
        TILECAST_UNROLL
        for (int at = 0; at < bytes; at += piece) {
            const auto loaded = arch::load_global<Words<piece / 4>>(first + at);
            TILECAST_UNROLL
            for (int w = 0; w < piece / 4; ++w) words_[at / 4 + w] = loaded[w];
        }
    }

    unsigned words_[ceil_div(bytes, 4)] = {};
};

/// Without `Gates` it leaves out the gated activations, which need runs of at least two.
template <class C, class Functor, bool Gates = true>
class FusedOutput {
public:
    /// `factor` is the common_factor().
    TILECAST_DEVICE FusedOutput(const Matrix& c, const Fusion& fusion, int batch, float factor)
        : c_(c), fusion_(fusion), batch_(batch), factor_(factor) {}

    /// The run's first accumulator is inside the product.
    template <class Run>
    TILECAST_DEVICE void store(int row, int column, const Run& accumulators) const {
        constexpr int count = sizeof(Run) / accumulator_bytes;
        LoadedRun<C, count> residual;
        const bool gated = Gates && is_gated(fusion_.activation);
        if (!gated && in_use(fusion_.residual)) residual.load(fusion_.residual, batch_, row, column);
        Floats<count> values =
            linear<count>(row, column, accumulators, gated && gate_is_first_half(fusion_.activation));
        if constexpr (Gates) {
            if (gated) return store_gated<count / 2>(row, column / 2, values);
        }
        activate<count>(values);
        finish<count>(row, column, values, residual);
    }

    /// All that comes before the activation. `in_halves` is as in LoadedRun::load().
    template <int Count, class Run>
    TILECAST_DEVICE Floats<Count> linear(int row, int column, const Run& accumulators, bool in_halves) const {
        const bool wide_bias = sizeof(C) == sizeof(fp32) || fusion_.bias.element_bytes == sizeof(fp32);
        const bool has_bias = in_use(fusion_.bias), has_columns = in_use(fusion_.column_scales);
        LoadedRun<fp32, Count> scales, wide;
        LoadedRun<C, Count> narrow, old;
        float row_scale = 1;
        if (in_use(fusion_.row_scales))
            row_scale = arch::load_global<float>(fusion_.row_scales.at(batch_, row, 0));
        if (has_columns) scales.load(fusion_.column_scales, batch_, 0, column, in_halves);
        if (has_bias && wide_bias) wide.load(fusion_.bias, batch_, row, column, in_halves);
        if (has_bias && !wide_bias) narrow.load(fusion_.bias, batch_, row, column, in_halves);
        if (fusion_.beta != 0) old.load(c_, batch_, row, column);

        Floats<Count> values;
        TILECAST_UNROLL
        for (int i = 0; i < Count; ++i) {
            const float given = wide_bias ? wide[i] : narrow[i];
            values[i] = scaled_and_biased(static_cast<float>(accumulators[i]), factor_ * row_scale,
                                          has_columns ? scales[i] : 1, has_bias ? given : no_bias);
        }
        if (fusion_.beta != 0) {
            change<Count>(values, [&](float value, int i) TILECAST_INLINE {
                return arch::multiply_add(fusion_.beta, old[i], value);
            });
        }
        return values;
    }

private:
    static TILECAST_DEVICE bool in_use(const Matrix& matrix) { return matrix.data != nullptr; }

    template <int Count, class Change>
    static TILECAST_DEVICE void change(Floats<Count>& values, Change each) {
        TILECAST_UNROLL
        for (int i = 0; i < Count; ++i) values[i] = each(values[i], i);
    }

    template <int Count>
    TILECAST_DEVICE void activate(Floats<Count>& values) const {
        const Activation activation = fusion_.activation;
        if (activation == Activation::relu || activation == Activation::relu2) {
            const bool squares = activation == Activation::relu2;
            change<Count>(values,
                          [&](float x, int) TILECAST_INLINE { return relu(x) * (squares ? relu(x) : 1); });
        } else if (activation == Activation::silu) {
            change<Count>(values, [](float x, int) TILECAST_INLINE { return silu(x); });
        } else if (activation == Activation::gelu) {
            change<Count>(values, [](float x, int) TILECAST_INLINE { return gelu(x); });
        } else if (activation == Activation::gelu_tanh) {
            change<Count>(values, [](float x, int) TILECAST_INLINE { return gelu_tanh(x); });
        }
    }

    template <int Count>
    TILECAST_DEVICE void store_gated(int row, int column, const Floats<2 * Count>& pairs) const {
        LoadedRun<C, Count> residual;
        if (in_use(fusion_.residual)) residual.load(fusion_.residual, batch_, row, column);
        Floats<Count> values;
        const auto combine = [&](auto function) TILECAST_INLINE {
            TILECAST_UNROLL
            for (int i = 0; i < Count; ++i) values[i] = function(pairs[2 * i], pairs[2 * i + 1]);
        };
        if (fusion_.activation == Activation::swiglu) {
            combine([](float gate, float up) TILECAST_INLINE { return silu(gate) * up; });
        } else if (fusion_.activation == Activation::geglu) {
            combine([](float gate, float up) TILECAST_INLINE { return gelu(gate) * up; });
        } else if (fusion_.activation == Activation::geglu_tanh) {
            combine([](float gate, float up) TILECAST_INLINE { return gelu_tanh(gate) * up; });
        } else {
            combine([](float gate, float up) TILECAST_INLINE { return swiglu_oai(gate, up); });
        }
        finish<Count>(row, column, values, residual);
    }

    /// All that comes after the activation.
    template <int Count>
    TILECAST_DEVICE void finish(int row, int column, Floats<Count> values,
                                const LoadedRun<C, Count>& residual) const {
        if (in_use(fusion_.residual))
            change<Count>(values, [&](float value, int i) TILECAST_INLINE { return value + residual[i]; });
        if constexpr (!same_type<Functor, NoFunctor>) {
            change<Count>(values, [&](float value, int i) TILECAST_INLINE {
                return column + i < c_.columns ? call_functor(value, row, column + i) : value;
            });
        }
        store_run<C>(c_, batch_, row, column, values);
    }

    TILECAST_DEVICE float call_functor(float value, int kernel_row, int kernel_column) const {
        static_assert(__is_trivially_copyable(Functor) && sizeof(Functor) <= Fusion::most_functor_bytes &&
                          alignof(Functor) <= alignof(Fusion),
                      "a functor is trivially copyable, at most 128 bytes, and aligned to at most 16");
        const Functor& functor = *reinterpret_cast<const Functor*>(fusion_.functor);
        const int row = fusion_.is_transposed ? kernel_column : kernel_row;
        const int column = fusion_.is_transposed ? kernel_row : kernel_column;
        if constexpr (requires { functor(value, row, column, batch_); }) {
            return functor(value, row, column, batch_);
        } else {
            return functor(value, row, column);
        }
    }

    const Matrix& c_;
    const Fusion& fusion_;
    int batch_;
    float factor_;
};

/// Whether an instance's accumulators go through a FusedOutput, if it has quicker ways up to the level
/// `handled`.
template <class Config>
TILECAST_DEVICE bool needs_fused_output(const Fusion& fusion, FusionLevel handled) {
    return !is_plain_variant<Config> && (!same_type<FunctorOf<Config>, NoFunctor> || fusion.level > handled);
}

/// Only a floating-point C takes a Fusion.
template <class Config>
inline constexpr bool fuses = !same_type<typename Config::C, int32>;

template <class Config>
TILECAST_DEVICE float common_factor(const Fusion& fusion, int batch) {
    return fuses<Config> ? common_factor(fusion, batch) : 1;
}

}  // namespace tilecast
