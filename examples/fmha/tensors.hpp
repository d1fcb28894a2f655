// The example's tensors in host memory, and the problem that they form.
#pragma once

#include <vector>

#include "examples/fmha/flags.hpp"

namespace tilecast::examples::fmha {

/// Rows of 16-bit floats, for each head of each token.
struct Tensor {
    tilecast_head_strides strides{};
    int row_size = 0;
    std::vector<uint16_t> codes;

    Tensor() = default;
    /// An axis of one element is shared by every index along it.
    Tensor(int batches, int tokens, int heads, int size, bool is_by_head);

    const uint16_t* row(int batch, int token, int head) const {
        return codes.data() + batch * strides.batch + token * strides.token + head * strides.head;
    }
};

/// Along a tensor's first two axes.
struct Place {
    int batch, token;
};

struct Tensors {
    /// Fills the inputs as -init says.
    explicit Tensors(const Flags& given);

    Place query(int sequence, int index) const;
    Place key(int sequence, int index) const;
    float slope_of(int sequence, int head) const;

    /// All the work as one problem, which Calls may cut up. Its pointers are
    /// those that `address(data, bytes)` gives for the host's arrays.
    AttentionProblem problem(const std::function<void*(const void*, size_t)>& address) const;

    const Flags& flags;
    int tokens = 0, most_keys = 0, sequence_pages = 0, cache_size = 0;
    /// How many sequences the library gets for each. The padding of packed queries is a second, with no keys.
    int segments = 1;
    // For each of those. `cache_rows` are its pages, or its index in the cache.
    std::vector<int32_t> query_offsets{0}, key_offsets{0}, used_keys, cache_rows;
    Tensor q, k, v, out, bias;
    std::vector<float> slopes, sinks, lse;
};

}  // namespace tilecast::examples::fmha
