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
    float lse_of(Place place, int head) const {
        return lse[(int64_t{place.batch} * flags.heads + head) * tokens + place.token];
    }

    /// Its pointers are those that `address(data, bytes)` gives for the host's arrays.
    AttentionProblem problem(const std::function<void*(const void*, size_t)>& address) const;

    const Flags& flags;
    int tokens = 0, most_keys = 0, sequence_pages = 0, cache_size = 0;
    std::vector<int32_t> query_offsets{0}, key_offsets{0}, cache_rows;  ///< the last are pages, or sequences
    Tensor q, k, v, out, bias;
    std::vector<float> slopes, sinks, lse;
};

}  // namespace tilecast::examples::fmha
