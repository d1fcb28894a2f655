// Activations, in fp32.
#pragma once

#include <tilecast/arch/arch.hpp>
#include <tilecast/core/number.hpp>

namespace tilecast {

/// Keeps a NaN.
TILECAST_DEVICE float relu(float x) { return x < 0 ? 0 : x; }

/// x / (1 + 2^power), which is the form of all the smooth ones.
TILECAST_DEVICE float damped(float x, float power) { return x * arch::reciprocal(1 + arch::exp2(power)); }

TILECAST_DEVICE float silu(float x) { return damped(x, -log2_e * x); }

TILECAST_DEVICE float gelu_tanh(float x) {
    constexpr float linear = -2 * 0.797884561F * log2_e, cubic = 0.044715F * linear;  // that is sqrt(2 / pi)
    return damped(x, x * arch::multiply_add(x * x, cubic, linear));
}

/// The polynomial is a minimax fit of log2 of the normal distribution's odds. In exact arithmetic the result
/// is within 2.3e-8 × max(1, |x|) of x Φ(x), for every x.
TILECAST_DEVICE float gelu(float x) {
    const float square = x * x;
    float sum = arch::multiply_add(5.32836571e-9F, square, -3.91636053e-7F);
    sum = arch::multiply_add(sum, square, 1.15779277e-5F);
    sum = arch::multiply_add(sum, square, -1.60439132e-4F);
    sum = arch::multiply_add(sum, square, -9.15864425e-5F);
    sum = arch::multiply_add(sum, square, 1.04832179e-1F);
    return damped(x, -x * arch::multiply_add(sum, square, 2.30221035F));
}

/// Keeps a NaN in either.
TILECAST_DEVICE float swiglu_oai(float gate, float up) {
    constexpr float limit = 7, slope = 1.702F;
    const auto capped = [](float x) TILECAST_INLINE { return x > limit ? limit : x; };
    gate = capped(gate);
    return damped(gate, -slope * log2_e * gate) * (capped(up < -limit ? -limit : up) + 1);
}

}  // namespace tilecast
