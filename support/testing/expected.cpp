#include "support/testing/expected.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "support/device_reference.hpp"
#include "support/host_reference.hpp"
#include "support/parallel.hpp"

namespace tilecast::support {
namespace {

/// The documented error of GELU and SiLU, as a fraction of max(1, |v|).
constexpr double activation_error = 2e-6;
/// Neither has a steeper slope.
constexpr double steepest_slope = 1.13;

/// A number, and a bound on how far the library's fp32 may be from it.
struct Bounded {
    double value;
    double error = 0;

    /// An operation costs nothing if its operands are exact and fp32 holds its result.
    Bounded in_fp32() const {
        if (error == 0 && fp32.format.round(value) == value) return *this;
        return {value, error + (std::abs(value) + error) * fp32.format.unit_roundoff()};
    }
};

Bounded operator+(Bounded x, Bounded y) { return Bounded{x.value + y.value, x.error + y.error}.in_fp32(); }

Bounded operator*(Bounded x, Bounded y) {
    const double error = x.error == 0 && y.error == 0
                             ? 0
                             : x.error * std::abs(y.value) + y.error * (std::abs(x.value) + x.error);
    return Bounded{x.value * y.value, error}.in_fp32();
}

double smooth_step(tilecast_activation activation, double x) {
    if (activation == TILECAST_ACTIVATION_GELU || activation == TILECAST_ACTIVATION_GEGLU)
        return std::erfc(-x / std::numbers::sqrt2) / 2;
    if (activation == TILECAST_ACTIVATION_GELU_TANH || activation == TILECAST_ACTIVATION_GEGLU_TANH)
        return (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) / 2;
    return 1 / (1 + std::exp(activation == TILECAST_ACTIVATION_SWIGLU_OAI ? -1.702 * x : -x));
}

/// For a gated one, the gate's.
Bounded activate(tilecast_activation activation, Bounded x) {
    if (activation == TILECAST_ACTIVATION_NONE) return x;
    if (activation == TILECAST_ACTIVATION_RELU) return {x.value < 0 ? 0 : x.value, x.error};
    if (activation == TILECAST_ACTIVATION_RELU2) {
        const Bounded positive = activate(TILECAST_ACTIVATION_RELU, x);
        return positive * positive;
    }
    return {x.value * smooth_step(activation, x.value),
            steepest_slope * x.error + activation_error * std::max(1.0, std::abs(x.value))};
}

/// One product of a batch, or one group: some rows of A and C.
class OneProduct {
public:
    OneProduct(const Operands& operands, int64_t index, int64_t first_row, int64_t rows)
        : in_(operands),
          what_(operands.what),
          index_(index),
          first_row_(first_row),
          size_{rows, what_.size.n, what_.size.k} {}

    void compute(const Stream& stream, Accumulation accumulation, Expected& expected) {
        sums_ = multiply(stream);
        if (!sums_are_exact()) tolerance_ = summation_tolerance(size_.k, largest_term(), sums_, accumulation);
        const int64_t columns = what_.c_columns();
        constexpr int64_t element_cost = 32;
        parallel_for(size_.m, columns * element_cost, [&](int64_t i) {
            for (int64_t column = 0, row = first_row_ + i; column < columns; ++column) {
                const Bounded result = element(row, column);
                expected.values[row * columns + column] = result.value;
                expected.errors[row * columns + column] = result.error;
            }
        });
    }

private:
    bool has_scaled_sums() const { return what_.a_scales.vary_along_k() || what_.b_scales.vary_along_k(); }

    bool sums_are_exact() const {
        return what_.values == Values::integers || (what_.precision->a == int8 && !has_scaled_sums());
    }

    /// A block's scale goes into its elements, which float64 allows.
    double a(int64_t row, int64_t depth) const {
        const double value = in_.a[index_].get(row, depth);
        if (!in_.a_scales || !what_.a_scales.vary_along_k()) return value;
        if (what_.precision->a.group != 0)
            return value * own_scale(what_.precision->a, (*in_.a_scales)[index_], row, depth);
        return value * (*in_.a_scales)[index_].get(row, depth / scale_block);
    }

    static double own_scale(const DataType& type, const HostMatrix& scales, int64_t row, int64_t depth) {
        const int64_t group = depth / type.group;
        return type.has_e8m0_scales() ? decode_e8m0(scales.code(row, group)) : scales.get(row, group);
    }

    double b(int64_t depth, int64_t column) const {
        const double value = in_.b[index_].get(depth, column);
        if (!in_.b_scales || !what_.b_scales.vary_along_k()) return value;
        const HostMatrix& scales = (*in_.b_scales)[index_];
        if (what_.b_scales.scaling == TILECAST_SCALING_BLOCKS)
            return value * scales.get(column / scale_block, depth / scale_block);
        if (what_.precision->b.group != 0)
            return value * own_scale(what_.precision->b, scales, column, depth);
        const int64_t group = depth / what_.b_scales.group_size;
        const double nibble = value + 8;
        const double zero = in_.zero_points ? (*in_.zero_points)[index_].get(column, group) : 8;
        return what_.precision->a.format.round(scales.get(column, group) * (nibble - zero));
    }

    std::vector<double> multiply(const Stream& stream) const {
        constexpr double most_host_flops = 1e8;
        if (emulated || size_.flops() < most_host_flops || has_scaled_sums() || what_.batch.is_grouped()) {
            return host_reference(
                size_, [this](int64_t row, int64_t depth) { return a(first_row_ + row, depth); },
                std::bind_front(&OneProduct::b, this));
        }
        Gemm whole = in_.gemm;
        whole.c.columns = size_.n;
        DeviceReference on_device(stream, DeviceReference::bytes_for(size_));
        on_device.compute(whole, in_.a.data(index_), in_.b.data(index_));
        return on_device.download();
    }

    double largest_term() const {
        double largest_a = 0;
        double largest_b = 0;
        for (int64_t row = first_row_; row < first_row_ + size_.m; ++row) {
            for (int64_t depth = 0; depth < size_.k; ++depth)
                largest_a = std::max(largest_a, std::abs(a(row, depth)));
        }
        for (int64_t column = 0; column < size_.n; ++column) {
            for (int64_t depth = 0; depth < size_.k; ++depth)
                largest_b = std::max(largest_b, std::abs(b(depth, column)));
        }
        return largest_a * largest_b;
    }

    /// The factor that stands outside the sum.
    double outer_scale(const Scales& scales, const std::optional<Stack>& stack, int64_t row) const {
        if (!stack || scales.vary_along_k()) return 1;
        return (*stack)[index_].get(scales.scaling == TILECAST_SCALING_ROWS ? row : 0, 0);
    }

    /// The order of the three factors is the library's, and so is the point at which an integer sum becomes a
    /// float.
    Bounded scaled_sum(int64_t row, int64_t column) const {
        const double value = sums_[(row - first_row_) * size_.n + column];
        const Bounded sum{value, tolerance_.absolute == 0
                                     ? 0
                                     : tolerance_.relative * std::abs(value) + tolerance_.absolute};
        const double factors[] = {what_.epilogue.alpha.value_or(1),
                                  outer_scale(what_.a_scales, in_.a_scales, row),
                                  outer_scale(what_.b_scales, in_.b_scales, column) *
                                      outer_scale(what_.b_global_scales, in_.b_global_scales, column)};
        if (std::ranges::count(factors, 1) == std::ssize(factors)) return sum;
        return Bounded{factors[0]} * Bounded{factors[1]} * Bounded{factors[2]} * sum.in_fp32();
    }

    Bounded before_activation(int64_t row, int64_t column) const {
        Bounded result = scaled_sum(row, column);
        if (in_.bias) result = result + Bounded{(*in_.bias)[index_].get(0, column)};
        if (const double beta = what_.epilogue.beta.value_or(0); beta != 0)
            result = result + Bounded{beta} * Bounded{in_.c[index_].get(row, column)};
        return result;
    }

    Bounded activated(int64_t row, int64_t column) const {
        const tilecast_activation activation = what_.epilogue.activation;
        if (activation == TILECAST_ACTIVATION_SWIGLU_OAI) {
            constexpr double limit = 7;
            Bounded gate = before_activation(row, 2 * column), up = before_activation(row, 2 * column + 1);
            gate.value = std::min(gate.value, limit);
            up.value = std::clamp(up.value, -limit, limit);
            return activate(activation, gate) * (up + Bounded{1});
        }
        const Bounded result = activate(activation, before_activation(row, column));
        return what_.is_gated() ? result * before_activation(row, column + size_.n / 2) : result;
    }

    Bounded element(int64_t row, int64_t column) const {
        Bounded result = activated(row, column);
        if (what_.epilogue.residual != Residual::none)
            result = result + Bounded{(in_.residual ? *in_.residual : in_.c)[index_].get(row, column)};
        if (in_.row_terms) {
            const double stamp =
                (*in_.row_terms)[0].get(0, row) + static_cast<double>(column % 13 + 16 * index_);
            result = Bounded{in_.stamp.factor} * result + Bounded{stamp}.in_fp32();
        }
        if (what_.functor == Functor::tilt)
            result = result + Bounded{static_cast<double>(row % 7 - column % 5)};
        return result;
    }

    const Operands& in_;
    const Case& what_;
    int64_t index_;
    int64_t first_row_;
    Size size_;
    std::vector<double> sums_;
    Tolerance tolerance_{0, 0};
};

}  // namespace

Expected expected_c(const Stream& stream, const Operands& operands, int64_t index,
                    Accumulation accumulation) {
    const Case& what = operands.what;
    const int64_t columns = what.c_columns();
    Expected expected{std::vector<double>(what.size.m * columns), std::vector<double>(what.size.m * columns)};
    if (!what.batch.is_grouped()) {
        OneProduct(operands, index, 0, what.size.m).compute(stream, accumulation, expected);
        return expected;
    }
    int64_t row = 0;
    for (int64_t group = 0; group < what.batch.products(); ++group) {
        if (what.batch.masked && group != index) continue;
        const int64_t rows = std::clamp<int64_t>(what.batch.group_rows[group], 0, what.size.m - row);
        OneProduct(operands, group, row, rows).compute(stream, accumulation, expected);
        row += rows;
    }
    for (; row < what.size.m; ++row) {
        for (int64_t column = 0; column < columns; ++column)
            expected.values[row * columns + column] = operands.c[index].get(row, column);
    }
    return expected;
}

}  // namespace tilecast::support
