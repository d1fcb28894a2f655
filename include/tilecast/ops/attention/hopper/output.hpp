// How a warp of Hopper's attention kernel stores its rows.
#pragma once

#include <tilecast/ops/attention/output.hpp>

namespace tilecast {

/// The four lanes of a row each hold 4 bytes of every 16. They exchange those through `staging`, which is the
/// warp's own, and then each stores whole vectors.
template <class Output, class Softmax>
TILECAST_DEVICE void store_staged(const AttentionArguments& arguments, const QueryTile& queries,
                                  const Output& output, const Softmax& softmax, unsigned staging) {
    using T = typename Output::Instruction::Element;
    using Tile = SharedTile<T, Output::Instruction::warp_rows, box_row_bytes / sizeof(T)>;
    constexpr int rows = Output::Rows::size, lane_vectors = Tile::row_vectors / 4,
                  quad_bytes = 4 * vector_bytes;
    if (TILECAST_RARELY(arguments.splits.value != 1)) {
        TILECAST_UNROLL
        for (int at = 0; at < rows; ++at) {
            if (softmax.row(at) < queries.rows)
                store_part(arguments, queries.row(arguments, softmax.row(at)), queries.split, output, softmax,
                           at);
        }
        return;
    }

    const int lane = arch::fresh_lane_id(), own_byte = lane % 4 * vector_bytes;
    char* own[rows];
    int left[rows];
    float factors[rows];
    TILECAST_UNROLL
    for (int at = 0; at < rows; ++at) {
        const bool is_stored = softmax.row(at) < queries.rows;
        const QueryRow row = queries.row(arguments, softmax.row(at));
        own[at] = arguments.out.at(row.batch, row.token, row.head) + own_byte;
        left[at] = is_stored ? arguments.value_size * int{sizeof(T)} - own_byte : 0;
        factors[at] =
            end_row<T>(arguments, row, softmax.total(at), is_stored && own_byte == 0) * Softmax::unit;
    }

    const Tile tile{staging};
    const auto& sums = output.sums(0, 0);
    TILECAST_UNROLL
    for (int byte = 0; byte < Output::Instruction::shape.n * int{sizeof(T)}; byte += Tile::row_bytes) {
        arch::wave_barrier();  // the staging is read
        TILECAST_UNROLL
        for (int vector = 0; vector < Tile::row_vectors; vector += 2) {
            unsigned words[4];
            TILECAST_UNROLL
            for (int w = 0; w < 4; ++w) {
                const int value = (byte / vector_bytes + vector) * 4 + 2 * w;
                const float factor = factors[w % rows];
                // Zeros as in store_scaled().
                words[w] =
                    arch::pack<T>(sums[value] * factor, sums[value + 1] * factor) & (factor == 0 ? 0 : ~0U);
            }
            arch::store_matrices<4, false>(tile.at(lane % 16, (vector + lane / 16) * vector_bytes), words);
        }
        arch::wave_barrier();  // it is written
        Words<4> vectors[rows][lane_vectors];
        TILECAST_UNROLL
        for (int i = 0; i < rows * lane_vectors; ++i) {
            vectors[i / lane_vectors][i % lane_vectors] = arch::load_shared<Words<4>>(
                tile.at(lane / 4, i % lane_vectors * quad_bytes + own_byte, i / lane_vectors * 8));
        }
        arch::wave_barrier();  // or ptxas makes each load wait for the store before it
        TILECAST_UNROLL
        for (int i = 0; i < rows * lane_vectors; ++i) {
            const int at = i / lane_vectors, further = byte + i % lane_vectors * quad_bytes;
            if (further < left[at]) arch::store_global(own[at] + further, vectors[at][i % lane_vectors]);
        }
    }
}

}  // namespace tilecast
