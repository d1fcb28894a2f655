// The arguments of the kernels before and after a layer's two grouped GEMMs. Both the host and the device
// compile this file.
//
// A slot is one of a token's top_k choices. Each slot gets a row of the GEMMs, and the rows are sorted by
// expert. Those of slots without an expert come last, and no GEMM takes them.
#pragma once

#include <tilecast/ops/gemm/helpers/arguments.hpp>

namespace tilecast {

/// Where each slot goes.
struct Routes {
    static constexpr int no_expert = -1;

    int32_t* rows;
    int32_t* experts;

    template <class Visit>
    void describe(Visit& visit, int64_t slots, bool writable) const {
        describe_indices(visit, "the slots' rows", rows, slots, writable);
        describe_indices(visit, "the slots' experts", experts, slots, writable);
    }
};

struct RouteArguments {
    static constexpr int threads = 512;
    static constexpr int counts_bytes = threads / 32 * 2 * sizeof(int);  ///< two for each wave
    static constexpr int listed_rows = 512;  ///< whose tokens a block copies in one pass over the ids
    static constexpr int shared_bytes = counts_bytes + listed_rows * sizeof(int32_t);

    Matrix ids;  ///< one row of all slots
    Divisor top_k;
    int experts;
    int expert_map_size;
    const int32_t* expert_map;

    int32_t* expert_rows;  ///< how many each expert has
    int32_t* row_tokens;   ///< for a GEMM that gathers them
    Routes routes;

    /// If `copies` has data, each row of it gets its token. Several blocks then share out an expert's rows.
    Matrix tokens{}, copies{};
    Divisor expert_blocks = Divisor::of(1);

    template <class Visit>
    void for_each_region(Visit visit) const {
        ids.describe(visit, "topk_ids", false);
        describe_indices(visit, "expert_map", expert_map, expert_map_size);
        describe_indices(visit, "the experts' counts", expert_rows, experts, true);
        describe_indices(visit, "the rows' tokens", row_tokens, ids.columns, true);
        routes.describe(visit, ids.columns, true);
        tokens.describe(visit, "x", false);
        visit("the workspace", copies.data, copies.rows, copies.row_stride, copies.row_stride, true);
    }
};

struct CombineArguments {
    static constexpr int threads = 128;
    static constexpr int shared_bytes = 0;

    Routes routes;
    Matrix weights;  ///< tokens x top_k
    Matrix out;
    OutputType weights_type, out_type;
    Divisor token_blocks;  ///< that share a row of `out`

    /// The second GEMM's result: its C, of out's type and with padded rows, or else its parts and the Fusion
    /// that they still lack.
    Matrix c;
    Partials partials;
    bool integer_partials;
    Fusion fusion;
    int experts;
    bool is_settled;  ///< whether other kernels came after the routing, which has then ended

    /// A thread takes a vector of C's elements, or of the accumulators of its parts.
    static TILECAST_HOST_DEVICE constexpr int thread_columns(bool has_parts, int element_bytes) {
        return vector_bytes / (has_parts ? accumulator_bytes : element_bytes);
    }

    template <class Visit>
    void for_each_region(Visit visit) const {
        routes.describe(visit, int64_t{weights.rows} * weights.columns, false);
        weights.describe(visit, "topk_weights", false);
        out.describe(visit, "out", true);
        visit("the workspace", c.data, c.rows, c.row_stride, c.row_stride, false);
        partials.describe(visit, false);
        fusion.describe(visit, experts);
    }
};

}  // namespace tilecast
