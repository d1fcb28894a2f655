#include "examples/ramp.hpp"

#include <algorithm>
#include <cmath>

namespace tilecast::examples {
namespace {

/// It is centred on zero, and its period is no other ramp's. So its products cancel over the two periods,
/// however long K is.
constexpr Ramp int4_ramp{.period = 13, .first = -6, .step = 1};

/// The longest first.
constexpr int periods[] = {251, 127, 61, 31, 17, 7, 3, 2};

/// The longest whose ramp rises by at most so many steps, or else the shortest.
int period_within(double steps) {
    return *std::find_if(std::begin(periods), std::end(periods) - 1,
                         [=](int period) { return period - 1 <= steps; });
}

}  // namespace

Ramp Ramp::of(const support::DataType& type, const support::Gemm& gemm) {
    if (type == support::int4) return int4_ramp;

    // The largest value whose products stay within half of C's range.
    const auto k = static_cast<double>(std::max<int64_t>(1, gemm.size().k));
    const double largest_sum = gemm.c.type.format.largest() / 2;
    const double top =
        gemm.b.type == support::int4
            ? largest_sum / (std::min<double>(k, periods[0] * int4_ramp.period) * -int4_ramp.first)
            : std::sqrt(largest_sum / k);
    const support::Format& format = type.format;
    if (format.is_integer()) return {period_within(std::min(top, format.largest())), 0, 1};

    const int period = period_within(std::min(2.0 * (1 << format.mantissa_bits), top / format.smallest()));
    double step = 1;
    while ((period - 1) * step > std::min(top, 1.0) && step > format.smallest()) step /= 2;
    return {period, 0, step};
}

}  // namespace tilecast::examples
