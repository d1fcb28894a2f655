// The arguments of the kernels before and after a layer's two grouped GEMMs. Both the host and the device
// compile this file.
//
// A slot is one of a token's top_k choices. Each slot gets a row of the GEMMs, and the rows are sorted by
// expert. Those of slots without an expert come last, and no GEMM takes them.
#pragma once

#include <tilecast/ops/gemm/helpers/arguments.hpp>

namespace tilecast {

struct alignas(8) Route {
    static constexpr int no_expert = -1;

    int row, expert;
};

struct RouteArguments {
    static constexpr int threads = 512;
    static constexpr int shared_bytes = threads / 32 * 2 * sizeof(int);  ///< two counts for each wave

    Matrix ids;  ///< one row of all slots
    Divisor top_k;
    int experts;
    int expert_map_size;
    const int32_t* expert_map;

    int32_t* expert_rows;  ///< how many each expert has
    int32_t* row_tokens;
    Route* routes;  ///< of each slot

    template <class Visit>
    void for_each_region(Visit visit) const {
        ids.describe(visit, "topk_ids", false);
        describe_indices(visit, "expert_map", expert_map, expert_map_size);
        describe_indices(visit, "the experts' counts", expert_rows, experts, true);
        describe_indices(visit, "the rows' tokens", row_tokens, ids.columns, true);
        describe_indices(visit, "the routes", reinterpret_cast<int32_t*>(routes), 2LL * ids.columns, true);
    }
};

struct CombineArguments {
    static constexpr int threads = 128;
    static constexpr int shared_bytes = 0;

    const Route* routes;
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

    template <class Visit>
    void for_each_region(Visit visit) const {
        describe_indices(visit, "the routes", reinterpret_cast<const int32_t*>(routes),
                         2LL * weights.rows * weights.columns);
        weights.describe(visit, "topk_weights", false);
        out.describe(visit, "out", true);
        visit("the workspace", c.data, c.rows, c.row_stride, c.row_stride, false);
        partials.describe(visit, false);
        fusion.describe(visit, experts);
    }
};

}  // namespace tilecast
