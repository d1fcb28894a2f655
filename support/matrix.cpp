#include "support/matrix.hpp"

#include <algorithm>
#include <cmath>

#include "support/parallel.hpp"

namespace tilecast::support {

void HostMatrix::fill(const std::function<double(int64_t)>& value) {
    const int64_t length = layout_.line_length();
    parallel_for(bytes_.empty() ? 0 : layout_.lines(), length, [&](int64_t line) {
        for (int64_t i = 0; i < length; ++i) {
            layout_.type.format.store(bytes_.data(), line * layout_.stride + i, value(line * length + i));
        }
    });
}

double HostMatrix::largest_magnitude() const {
    if (bytes_.empty()) return 0;
    double largest = 0;
    for (int64_t line = 0; line < layout_.lines(); ++line) {
        for (int64_t i = 0; i < layout_.line_length(); ++i) {
            largest = std::max(largest,
                               std::abs(layout_.type.format.load(bytes_.data(), line * layout_.stride + i)));
        }
    }
    return largest;
}

bool HostMatrix::padding_is_poison() const {
    if (bytes_.empty()) return true;
    for (int64_t line = 1; line < layout_.lines(); ++line) {
        const uint8_t* end = bytes_.data() + layout_.bytes_of(line * layout_.stride);
        const uint8_t* begin =
            bytes_.data() + layout_.bytes_of((line - 1) * layout_.stride + layout_.line_length());
        if (std::count(begin, end, layout_.type.format.poison()) != end - begin) return false;
    }
    return true;
}

}  // namespace tilecast::support
