#include "support/host_reference.hpp"

#include <algorithm>

#include "support/parallel.hpp"

namespace tilecast::support {

std::vector<double> host_reference(const HostMatrix& a, const HostMatrix& b) {
    const int64_t m = a.layout().rows;
    const int64_t n = b.layout().columns;
    const int64_t k = a.layout().columns;
    if (m == 0 || n == 0) return {};

    std::vector<double> wide_b(k * n);
    parallel_for(k, n, [&](int64_t depth) {
        for (int64_t column = 0; column < n; ++column) wide_b[depth * n + column] = b.get(depth, column);
    });

    // A band of C's rows stays in the cache while B streams past it once.
    constexpr int64_t band_rows = 8;
    std::vector<double> c(m * n);
    parallel_for((m + band_rows - 1) / band_rows, band_rows * n * k, [&](int64_t band) {
        for (int64_t depth = 0; depth < k; ++depth) {
            for (int64_t row = band * band_rows; row < std::min(m, (band + 1) * band_rows); ++row) {
                const double factor = a.get(row, depth);
                const double* from = wide_b.data() + depth * n;
                double* to = c.data() + row * n;
                for (int64_t column = 0; column < n; ++column) to[column] += factor * from[column];
            }
        }
    });
    return c;
}

}  // namespace tilecast::support
