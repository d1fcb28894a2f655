// The block scales of Hopper's kernel, in shared memory. One spare warp of the producer's warpgroup loads
// them, and unlike TMA takes any strides.
#pragma once

#include <tilecast/core/work.hpp>
#include <tilecast/ops/gemm/operand.hpp>
#include <tilecast/pipeline/mbarrier_ring.hpp>

namespace tilecast {

/// For each block of K: a scale for each row of A, and then for each span of columns the scales of its
/// even and its odd columns, which differ with SwiGLU.
template <class Config>
struct BlockScaleTable {
    static constexpr int rows = Config::block_tile.m, b_entries = 8;
    static constexpr int block_bytes = (rows + b_entries) * sizeof(float);
    /// So many columns never straddle two blocks, or two instructions.
    static constexpr int span = power_of_two_in(Config::warp_tile.n, scale_block);

    unsigned base;

    TILECAST_DEVICE unsigned a_at(int block, int row) const {
        return base + block * block_bytes + row * sizeof(float);
    }
    /// Of the span that has this column.
    TILECAST_DEVICE unsigned b_at(int block, unsigned column) const {
        return a_at(block, rows + column / span * 2);
    }
};

/// It has its own mbarriers, and each of its fills serves several K tiles. So the scales are loaded well
/// before the stages that need them, and the main loop seldom waits or arrives for them.
template <class Config>
class BlockScaleRing {
    using Table = BlockScaleTable<Config>;
    static constexpr int tile_blocks = Config::block_tile.k / scale_block;
    static_assert(Config::block_tile.n / Table::span * 2 <= Table::b_entries);

public:
    static constexpr int bytes =
        Config::stages * (tile_blocks > 2 ? 1 : 2) * tile_blocks * Table::block_bytes;

private:
    static TILECAST_HOST_DEVICE constexpr int fills_of(int blocks, int block_bytes, int room) {
        return room / (blocks * block_bytes + 2 * arch::Mbarrier::bytes);
    }
    /// As many as leave room for two fills.
    static constexpr int fill_blocks = [] {
        int blocks = 4;
        while (blocks > tile_blocks && fills_of(blocks, Table::block_bytes, bytes) < 2) blocks /= 2;
        return blocks;
    }();
    static constexpr int fill_k_tiles = fill_blocks / tile_blocks, pass_rows = arch::wave_size / fill_blocks;

    struct Fill {
        static constexpr int bytes = fill_blocks * Table::block_bytes;

        unsigned base;
    };
    using Ring = MbarrierRing<Fill, smaller(3, fills_of(fill_blocks, Table::block_bytes, bytes))>;

public:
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
        TILECAST_NO_UNROLL
        for (int first = 0; first < work.k_tiles; first += fill_k_tiles) {
            if (first == 0) ready();
            ring_.wait_until_empty();
            const int k_tile = smaller(first + block / tile_blocks, work.k_tiles - 1);
            const unsigned to = Table{ring_.stage().base}.a_at(block, row);
            const unsigned column = k_of(k_tile) / scale_block + block % tile_blocks;
            copy<Table::rows>(to, a.scales, a_row, column);
            copy<Table::b_entries>(to + Table::rows * sizeof(float), b.scales, b_row, column);
            ring_.full().expect_own_copies();
            ring_.full().arrive();
            ring_.advance();
        }
    }

    /// For the consumers, around each K tile of a work.
    TILECAST_DEVICE void acquire(unsigned k_tile) const {
        if (k_tile % fill_k_tiles == 0) ring_.wait_until_full();
    }
    TILECAST_DEVICE Table table(unsigned k_tile) const {
        return {ring_.stage().base + k_tile % fill_k_tiles * tile_blocks * Table::block_bytes};
    }
    TILECAST_DEVICE void release(unsigned k_tile, unsigned k_tiles) {
        if ((k_tile + 1) % fill_k_tiles != 0 && k_tile + 1 != k_tiles) return;
        ring_.template release<1, true>(ring_.index());
        ring_.advance();
    }

private:
    /// Each instruction here takes a turn from a warp that is adding up, so they are few.
    template <int Count>
    static TILECAST_DEVICE void copy(unsigned first, const ScaleGrid& grid, unsigned row_index,
                                     unsigned column) {
        const auto for_each = [&](auto each) {
            TILECAST_UNROLL
            for (int at = 0; at < Count; at += pass_rows) {
                if (at + pass_rows <= Count || at + lane_id() / fill_blocks < Count)
                    each(first + at * sizeof(float));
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
    static constexpr int bytes = 0;

    TILECAST_DEVICE explicit NoBlockScaleRing(unsigned /*shared*/) {}
};

}  // namespace tilecast
