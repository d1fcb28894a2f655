// The arguments of a GEMM kernel. Both the host and the device compile this file.
#pragma once

#include <tilecast/core/divisor.hpp>
#include <tilecast/core/tensor_map.hpp>
#include <tilecast/ops/gemm/fusion.hpp>
#include <tilecast/ops/gemm/operand.hpp>

namespace tilecast {

/// Accumulators are fp32 or int32.
inline constexpr int accumulator_bytes = 4;

/// Split-K adds this many neighbouring columns at once.
inline constexpr int vector_accumulators = vector_bytes / accumulator_bytes;

/// Split-K's partial results in the workspace: `parts` matrices, with rows of whole cache lines. The products
/// of a batch lie one below the other.
struct Partials {
    static constexpr int line_columns = 32;

    uint32_t* data;
    int parts;
    int rows, stride;
    int batch_rows;  ///< of each product, if there are several; groups may share one

    TILECAST_HOST_DEVICE uint32_t* at(int part, int batch, int row, int column) const {
        return data + (int64_t{part} * rows + int64_t{batch} * batch_rows + row) * stride + column;
    }

    template <class Visit>
    void describe(Visit& visit, bool writable) const {
        const int64_t row_bytes = stride * int64_t{accumulator_bytes};
        visit("the workspace", data, int64_t{parts} * rows, row_bytes, row_bytes, writable);
    }
};

/// Several products in one launch: a strided batch, or groups. Those share out the rows of A and C, or if
/// they are masked, each has the first rows of a batch's product.
struct Batch {
    int count = 1;
    bool is_masked = false;
    /// Whether the counts, B and its scales were complete before the previous kernel let this one start, as
    /// within a mixture of experts. They may then be read before the grid dependency wait.
    bool is_settled = false;
    const int32_t* group_rows = nullptr;

    TILECAST_HOST_DEVICE bool is_grouped() const { return TILECAST_RARELY(group_rows != nullptr); }
    TILECAST_HOST_DEVICE bool shares_rows() const { return is_grouped() && !is_masked; }

    template <class Visit>
    void describe(Visit& visit) const {
        describe_indices(visit, "the groups' counts", group_rows, count);
    }
};

/// How the product is cut into work. A cluster is the blocks that run together: one, except on Hopper.
struct Tiling {
    int tiles_m, tiles_n;  ///< in units of a cluster's tile
    int band;              ///< rows of tiles that are walked together, column by column
    int split_k_tiles;     ///< K tiles in each split of K
    int longer_splits;     ///< how many of those take one K tile more
    int parts;             ///< splits that are added in the workspace
    int cluster_split;     ///< or else, splits that are added in the cluster's shared memory
    int clusters;          ///< in the grid
    bool keeps_k_order;    ///< whether every tile must walk K the same way
    uint8_t lead_k_tiles;  ///< of Hopper's first warpgroup over the second: see WarpgroupLead
    uint8_t chiplets;      ///< to which the hardware deals the blocks in turn, each with a cache of its own
};

/// The divisors that turn a work index into a tile of a Tiling.
struct TileOrder {
    Divisor tiles, band_tiles, band, last_band, parts;
    unsigned works;

    static constexpr TileOrder of(const Tiling& tiling, int batches) {
        return {Divisor::of(tiling.tiles_m * tiling.tiles_n),
                Divisor::of(tiling.band * tiling.tiles_n),
                Divisor::of(tiling.band),
                Divisor::of((tiling.tiles_m - 1) % tiling.band + 1),
                Divisor::of(tiling.parts),
                1U * tiling.tiles_m * tiling.tiles_n * tiling.parts * batches};
    }
};

/// How a Tiling's works are shared among its chiplets. The first `longer` of them have one more than `each`.
struct ChipletShares {
    Divisor chiplets;
    unsigned each, longer;

    static constexpr ChipletShares of(unsigned chiplets, unsigned works) {
        return {Divisor::of(chiplets), works / chiplets, works % chiplets};
    }
};

/// What a block needs for its first loads comes first, because each cache line of arguments is slow to read.
struct GemmArguments {
    Tiling tiling;
    TileOrder order;
    int a_rows, b_rows;
    /// For the `stream` pipeline: there are no zero points, block scales are on both sides, and group
    /// scales fill whole words, in pairs if they are bytes.
    bool is_regular;
    /// One product, with no part in the workspace, a Fusion of at most the level `scalar`, and a C whose rows
    /// are whole, aligned vectors. In the `stream` pipeline it is also regular, and K is whole K tiles.
    bool is_plain;
    bool is_batched;  ///< whether there are groups, a batch stride in A or B, or a gate in B
    bool has_c_map;   ///< whether TmaGemmArguments::c is set
    Batch batch;
    Matrix c;           ///< transposed, as all that follows is too, if the instance is for a column-major C
    Fusion fusion;      ///< reading its level brings C's line too
    int columns;        ///< of accumulators: C's, or twice as many with a gated activation
    Partials partials;  ///< used in place of C if tiling.parts > 1
    GemmOperand a, b;
    ChipletShares shares = ChipletShares::of(1, 0);
    const int32_t* gathered_rows = nullptr;  ///< which row of `a` each of the product's is; NULL: the same

    template <class Visit>
    void for_each_region(Visit visit) const {
        a.describe(visit, "A", batch.count);
        b.describe(visit, "B", batch.count);
        batch.describe(visit);
        describe_indices(visit, "the gathered rows", gathered_rows, a_rows);
        fusion.describe(visit, batch.count);
        if (tiling.parts > 1) {
            partials.describe(visit, true);
        } else {
            c.describe(visit, "C", true, batch.count);
        }
    }
};

/// How many blocks of a warp-specialised kernel fit one multiprocessor. It is compiled to make that so.
/// A second block hides the first one's stores, or lets the next kernel start early.
constexpr int specialised_resident_blocks(Shape tile, int consumers, int shared_bytes) {
    constexpr int half_of_shared_memory = 113 << 10, most_accumulators = 64 * 128;
    return consumers == 1 && tile.m * tile.n <= most_accumulators && shared_bytes <= half_of_shared_memory
               ? 2
               : 1;
}

/// The same for a kernel of the `stream` pipeline, whose lanes get at least 96 registers.
constexpr int streaming_resident_blocks(int threads, int shared_bytes) {
    constexpr int unit_threads = 640, unit_shared_bytes = 228 << 10, reserved_bytes = 1 << 10;
    return larger(1, smaller(unit_threads / threads, unit_shared_bytes / (shared_bytes + reserved_bytes)));
}

/// How TMA stores a 16-bit C. Its map cuts the rows into strips as wide as one warp's accumulators, so that a
/// box may hang over a strip's end. It leaves out a last, narrower strip.
struct OutputBoxes {
    int strip, columns, rows;

    /// `width` is wgmma's, which runs down C if it is `transposed`.
    static constexpr OutputBoxes of(int width, bool transposed) {
        constexpr int warp_rows = 16, line = box_row_bytes / 2;
        return transposed ? OutputBoxes{warp_rows, warp_rows, smaller(line, width)}
                          : OutputBoxes{width, line, warp_rows};
    }
};

struct TmaGemmArguments {
    OperandMaps a, b;
    TensorMap c;  ///< see OutputBoxes
    GemmArguments gemm;
};

}  // namespace tilecast
