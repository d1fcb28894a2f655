// The matrices that one argument has in a batch of products. A single product is a batch of one.
#pragma once

#include <vector>

#include "support/matrix.hpp"

namespace tilecast::examples {

struct BatchLayout {
    support::Layout matrix;
    int64_t count;
    int64_t stride;  ///< elements from one matrix to the next; with 0 all products share one

    /// Each matrix follows the last line of the one before.
    static BatchLayout consecutive(const support::Layout& matrix, int64_t count);

    int64_t elements() const { return matrix.rows * matrix.columns; }
    int64_t distinct_matrices() const { return stride == 0 || elements() == 0 ? 1 : count; }
    support::Layout packed_matrix() const {
        return support::Layout::packed(matrix.type, matrix.rows, matrix.columns, matrix.row_major);
    }

    /// From the first element to the last, for any size at all.
    double approximate_bytes() const;
    /// The same, for a batch that fits in memory.
    size_t bytes() const { return static_cast<size_t>(approximate_bytes()); }
    /// From one copy of the batch to the next.
    size_t pitch() const { return support::aligned_size(bytes()); }
};

/// A batch in host memory, byte for byte as the GPU holds it. Its matrices may interleave or overlap.
class HostBatch {
public:
    /// All poison.
    explicit HostBatch(const BatchLayout& layout)
        : layout_(layout), bytes_(layout.bytes(), layout.matrix.type.format.poison()) {}

    const BatchLayout& layout() const { return layout_; }
    std::vector<uint8_t>& bytes() { return bytes_; }
    const std::vector<uint8_t>& bytes() const { return bytes_; }

    // These two copy a matrix whose layout is packed_matrix().
    support::HostMatrix get(int64_t product) const;
    void set(int64_t product, const support::HostMatrix& packed);

    /// Whether all that lies between the lines and between the matrices is poison. It poisons the rest.
    bool padding_is_poison() &&;

private:
    size_t offset(int64_t product, int64_t line) const {
        return layout_.matrix.bytes_of(product * layout_.stride + line * layout_.matrix.stride);
    }
    int64_t lines() const { return bytes_.empty() ? 0 : layout_.matrix.lines(); }
    size_t line_bytes() const { return layout_.matrix.bytes_of(layout_.matrix.line_length()); }

    BatchLayout layout_;
    std::vector<uint8_t> bytes_;
};

}  // namespace tilecast::examples
