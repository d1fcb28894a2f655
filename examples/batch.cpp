#include "examples/batch.hpp"

#include <algorithm>
#include <limits>

namespace tilecast::examples {

BatchLayout BatchLayout::consecutive(const support::Layout& matrix, int64_t count) {
    int64_t stride = 0;
    // No memory holds a second matrix that far away, so such a batch is refused by its size.
    if (__builtin_mul_overflow(matrix.lines(), matrix.stride, &stride))
        stride = std::numeric_limits<int64_t>::max();
    return {matrix, count, stride};
}

double BatchLayout::approximate_bytes() const {
    const double before_last = static_cast<double>(distinct_matrices() - 1) * static_cast<double>(stride);
    return before_last * matrix.type.format.bits() / 8 + matrix.approximate_bytes();
}

support::HostMatrix HostBatch::get(int64_t product) const {
    support::HostMatrix packed(layout_.packed_matrix());
    for (int64_t line = 0; line < lines(); ++line) {
        std::copy_n(&bytes_[offset(product, line)], line_bytes(), &packed.bytes()[line * line_bytes()]);
    }
    return packed;
}

void HostBatch::set(int64_t product, const support::HostMatrix& packed) {
    for (int64_t line = 0; line < lines(); ++line) {
        std::copy_n(&packed.bytes()[line * line_bytes()], line_bytes(), &bytes_[offset(product, line)]);
    }
}

bool HostBatch::padding_is_poison() && {
    const uint8_t poison = layout_.matrix.type.format.poison();
    for (int64_t product = 0; product < layout_.distinct_matrices(); ++product) {
        for (int64_t line = 0; line < lines(); ++line)
            std::fill_n(&bytes_[offset(product, line)], line_bytes(), poison);
    }
    return std::ranges::count(bytes_, poison) == std::ssize(bytes_);
}

}  // namespace tilecast::examples
