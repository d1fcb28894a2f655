// A matrix in host memory, byte for byte as the GPU holds it.
#pragma once

#include <functional>
#include <vector>

#include "support/layout.hpp"

namespace tilecast::support {

/// For memory of no one type, such as a workspace: a NaN in fp32. A matrix has Format::poison().
inline constexpr uint8_t poison = 0xff;

class HostMatrix {
public:
    /// All poison, the padding between lines included.
    explicit HostMatrix(const Layout& layout)
        : layout_(layout), bytes_(layout.bytes(), layout.type.format.poison()) {}

    const Layout& layout() const { return layout_; }
    std::vector<uint8_t>& bytes() { return bytes_; }
    const std::vector<uint8_t>& bytes() const { return bytes_; }

    double get(int64_t row, int64_t column) const {
        return layout_.type.format.load(bytes_.data(), layout_.index(row, column));
    }
    void set(int64_t row, int64_t column, double value) {
        layout_.type.format.store(bytes_.data(), layout_.index(row, column), value);
    }
    uint32_t code(int64_t row, int64_t column) const {
        return layout_.type.format.load_code(bytes_.data(), layout_.index(row, column));
    }
    void set_code(int64_t row, int64_t column, uint32_t code) {
        layout_.type.format.store_code(bytes_.data(), layout_.index(row, column), code);
    }

    /// Sets the i-th element in memory order, not counting padding, to `value(i)`. Several threads call it.
    void fill(const std::function<double(int64_t)>& value);

    double largest_magnitude() const;

    bool padding_is_poison() const;

private:
    Layout layout_;
    std::vector<uint8_t> bytes_;
};

}  // namespace tilecast::support
