#include "examples/inputs.hpp"

#include "examples/ramp.hpp"

namespace tilecast::examples {
namespace {

using support::HostMatrix;

/// The value of an element, by its place in memory order through the whole batch, not counting padding.
using Sequence = std::function<double(int64_t)>;

constexpr int e8m0_bias = 127;

Sequence values_for(const support::DataType& type, const support::Gemm& gemm, Init init, uint64_t seed) {
    if (init == Init::ones) return [](int64_t /*i*/) { return 1.0; };
    if (init == Init::ramp) return Ramp::of(type, gemm);
    // A 4-bit float has so few values that all are used.
    const double reach = type.is_packed() && !type.format.is_integer() ? type.format.largest() : 2;
    return [=](int64_t i) { return reach * support::uniform(seed, i); };
}

/// 1/4, 1/2 or 1. Powers of two add no rounding, so the tolerance is that of a product without scales.
/// None is above 1, so that the ramp's C stays finite.
Sequence scales_for(const support::DataType& type, Init init, uint64_t seed) {
    return [=](int64_t i) {
        const int exponent =
            init == Init::ones ? 0 : -static_cast<int>(1.5 * (support::uniform(seed, i) + 1));
        return type.has_e8m0_scales() ? e8m0_bias + exponent : support::power_of_two(exponent);
    };
}

HostBatch filled(const BatchLayout& layout, const Sequence& sequence) {
    HostBatch batch(layout);
    HostMatrix matrix(layout.packed_matrix());
    for (int64_t product = 0; product < layout.distinct_matrices(); ++product) {
        matrix.fill([&, first = product * layout.elements()](int64_t i) { return sequence(first + i); });
        batch.set(product, matrix);
    }
    return batch;
}

}  // namespace

Input::Input(const support::Gemm& gemm, const Operand& operand, Init init)
    : side_(operand.side),
      values_(filled(operand.values,
                     values_for(operand.values.matrix.type, gemm, init, side_ == Side::a ? 1 : 2))) {
    if (!operand.scales) return;
    scales_ = filled(operand.scales->layout,
                     scales_for(operand.values.matrix.type, init, side_ == Side::a ? 3 : 4));
    scale_depth_ = operand.scales->depth;
}

HostMatrix Input::dequantized(int64_t product) const {
    HostMatrix values = values_.get(product);
    if (!scales_) return values;

    const support::Layout& layout = values.layout();
    const HostMatrix scales = scales_->get(product);
    HostMatrix wide(support::Layout::packed(support::fp32, layout.rows, layout.columns));
    wide.fill([&](int64_t i) {
        const int64_t row = i / layout.columns;
        const int64_t column = i % layout.columns;
        const int64_t line = side_ == Side::a ? row : column;
        const int64_t group = (side_ == Side::a ? column : row) / scale_depth_;
        const double scale = layout.type.has_e8m0_scales() ? support::decode_e8m0(scales.code(line, group))
                                                           : scales.get(line, group);
        return scale * values.get(row, column);
    });
    return wide;
}

}  // namespace tilecast::examples
