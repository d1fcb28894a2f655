// The block scales of Hopper's kernel, in shared memory. One spare warp of the producer's warpgroup loads
// them, and unlike TMA takes any strides.
#pragma once

#include <tilecast/block/warpgroup_gemm.hpp>
#include <tilecast/core/work.hpp>
#include <tilecast/ops/gemm/operand.hpp>
#include <tilecast/pipeline/mbarrier_ring.hpp>

namespace tilecast {

/// For each of a few blocks of K: a scale for each row of A, and then for each span of columns the scales of
/// its even and its odd columns, which differ with SwiGLU.
template <class Config>
struct BlockScaleTable {
    /// So many columns never straddle two blocks, or two instructions.
    static constexpr int span = power_of_two_in(Config::warp_tile.n, scale_block);
    static constexpr int rows = Config::block_tile.m, b_entries = Config::block_tile.n / span * 2;
    static constexpr int tile_blocks = Config::block_tile.k / scale_block, most_b_entries = 8;
    /// Of the ring of tables.
    static constexpr int room =
        Config::stages * (tile_blocks > 2 ? 1 : 2) * tile_blocks * (rows + most_b_entries) * sizeof(float);

    static TILECAST_HOST_DEVICE constexpr int tables_of(int blocks) {
        return room / (blocks * (rows + b_entries) * sizeof(float) + 2 * arch::Mbarrier::bytes);
    }
    /// Up to a vector of them, as far as two tables fit.
    static constexpr int blocks = [] {
        int count = vector_bytes / sizeof(float);
        while (count > tile_blocks && tables_of(count) < 2) count /= 2;
        return count;
    }();
    static constexpr int bytes = blocks * (rows + b_entries) * sizeof(float);

    /// A row's blocks are neighbours, as they usually are in memory. But a swapped tile reads pairs of rows.
    static constexpr bool by_rows = !WarpgroupTiling<Config>::swapped;
    static constexpr int row_bytes = (by_rows ? blocks : 1) * sizeof(float),
                         block_bytes = (by_rows ? 1 : rows + b_entries) * sizeof(float);

    unsigned base;

    TILECAST_DEVICE unsigned a_at(int block, int row) const {
        return base + block * block_bytes + row * row_bytes;
    }
    /// Of the even or the odd columns in the span that has this column.
    TILECAST_DEVICE unsigned b_at(int block, unsigned column, int odd) const {
        return a_at(block, rows + column / span * 2 + odd);
    }
};

/// It has its own mbarriers, and each of its tables serves several K tiles. So the scales are loaded well
/// before the stages that need them, and the main loop seldom waits or arrives for them.
template <class Config>
class BlockScaleRing {
    using Table = BlockScaleTable<Config>;
    using Ring = MbarrierRing<Table, smaller(3, Table::tables_of(Table::blocks))>;
    static constexpr int tile_blocks = Table::tile_blocks, fill_blocks = Table::blocks;
    static constexpr int pass_rows = arch::wave_size / fill_blocks;
    static constexpr bool takes_vectors = Table::row_bytes == vector_bytes;
    static_assert(Table::b_entries <= Table::most_b_entries);

public:
    static constexpr int bytes = Table::room, table_k_tiles = fill_blocks / tile_blocks;
    /// Runs of so many K tiles must be walked forwards.
    static constexpr int forward_k_tiles = takes_vectors ? table_k_tiles : 1;

    TILECAST_DEVICE explicit BlockScaleRing(unsigned shared) : ring_(shared, shared + Ring::stage_bytes) {}

    TILECAST_DEVICE void init_barriers(int consumers) const { ring_.init(arch::wave_size, consumers); }

    /// For the loading warp. `k_of(i)` is where the work's i-th K tile starts. It calls `ready()` before it
    /// uses an mbarrier or global memory.
    ///
    /// Neighbouring lanes take neighbouring blocks of a row, which usually lie in one sector of the cache.
    template <class KOf, class Ready>
    TILECAST_DEVICE void produce(const GemmOperand& a, const GemmOperand& b, const Work& work, KOf k_of,
                                 Ready ready) {
        const int row = lane_id() / fill_blocks, block = lane_id() % fill_blocks;
        const unsigned a_row = a.scales.row_index(work.row + row);
        const unsigned b_row = b.block_scale_index(work.column + row / 2 * Table::span + row % 2);
        const bool in_vectors =
            takes_vectors && has_vectors(a.scales) && work.first_k_tile % table_k_tiles == 0;
        TILECAST_NO_UNROLL
        for (int first = 0; first < work.k_tiles; first += table_k_tiles) {
            if (first == 0) ready();
            ring_.wait_until_empty();
            const int k_tile = smaller(first + block / tile_blocks, work.k_tiles - 1);
            const unsigned to = ring_.stage().a_at(block, row);
            const unsigned column = k_of(k_tile) / scale_block + block % tile_blocks;
            if (in_vectors) {
                copy_vectors(a.scales, work.row, k_of(first) / scale_block);
            } else {
                copy<Table::rows>(to, a.scales, a_row, column);
            }
            copy<Table::b_entries>(to + Table::rows * Table::row_bytes, b.scales, b_row, column);
            ring_.full().expect_own_copies();
            ring_.full().arrive();
            ring_.advance();
        }
    }

    /// For the consumers, around each K tile of a work.
    TILECAST_DEVICE void acquire(unsigned k_tile) const {
        if (k_tile % table_k_tiles == 0) ring_.wait_until_full();
    }
    TILECAST_DEVICE Table table(unsigned k_tile) const {
        return {ring_.stage().base + k_tile % table_k_tiles * tile_blocks * Table::block_bytes};
    }
    TILECAST_DEVICE void release(unsigned k_tile, unsigned k_tiles) {
        if ((k_tile + 1) % table_k_tiles == 0 || k_tile + 1 == k_tiles) release_table();
    }
    TILECAST_DEVICE void release_table() {
        ring_.template release<1, true>(ring_.index());
        ring_.advance();
    }

private:
    static TILECAST_DEVICE bool has_vectors(const ScaleGrid& grid) {
        return grid.data != nullptr && grid.column_stride == 1 &&
               (reinterpret_cast<uintptr_t>(grid.data) | grid.row_stride * sizeof(float)) % vector_bytes == 0;
    }

    TILECAST_DEVICE void copy_vectors(const ScaleGrid& grid, int first_row, int column) const {
        const int length = smaller(grid.columns - column, fill_blocks) * sizeof(float);
        const int lane = arch::fresh_lane_id();
        TILECAST_UNROLL
        for (int top = 0; top < Table::rows; top += arch::wave_size) {
            const int row = top + lane;
            if (top + arch::wave_size > Table::rows && row >= Table::rows) break;
            arch::copy_part_async<vector_bytes>(
                ring_.stage().a_at(0, row),
                grid.data + sizeof(float) * (grid.row_index(first_row + row) + column), length);
        }
    }

    /// Each instruction here takes a turn from a warp that is adding up, so they are few.
    template <int Count>
    static TILECAST_DEVICE void copy(unsigned first, const ScaleGrid& grid, unsigned row_index,
                                     unsigned column) {
        const auto for_each = [&](auto each) {
            TILECAST_UNROLL
            for (int at = 0; at < Count; at += pass_rows) {
                if (at + pass_rows <= Count || at + lane_id() / fill_blocks < Count)
                    each(first + at * Table::row_bytes);
            }
        };
        if (TILECAST_RARELY(grid.data == nullptr))
            return for_each([](unsigned to) { arch::store_shared(to, 1.0F); });
        const unsigned along = smaller<unsigned>(column, grid.columns - 1) * grid.column_stride;
        const unsigned last = grid.row_index(grid.rows) + along;
        unsigned index = row_index + along;
        for_each([&](unsigned to) {
            arch::copy_word_async(to, grid.data, index);
            index = smaller(index + pass_rows * grid.row_stride, last);
        });
    }

    Ring ring_;
};

struct NoBlockScaleRing {
    static constexpr int bytes = 0, forward_k_tiles = 1;

    TILECAST_DEVICE explicit NoBlockScaleRing(unsigned /*shared*/) {}
};

}  // namespace tilecast
