// The `async` main loop on Hopper. One thread's TMA loads fill a ring of stages, and warpgroups multiply
// them. The ring runs on from one tile into the next, so the copies never drain between tiles.
//
// In a cluster, blocks of one row share their tile of A, and those of one column their tile of B.
#pragma once

#include <tilecast/core/work.hpp>
#include <tilecast/ops/gemm/arguments.hpp>
#include <tilecast/ops/gemm/hopper/block_gemm.hpp>
#include <tilecast/pipeline/mbarrier_ring.hpp>
#include <tilecast/tile/tma_loader.hpp>

namespace tilecast {

template <class Config>
class AsyncTmaPipeline {
    using Gemm = HopperGemm<Config>;
    using Ring = MbarrierRing<typename Gemm::OperandStage, Config::stages>;
    using GroupTable = StageScales<Config>;
    static constexpr Shape cluster = Config::cluster;
    static constexpr int tile_blocks = cluster.m * cluster.n;
    template <bool Batched>
    using LoaderA = TmaLoader<typename Gemm::TileA, cluster.n, Batched>;
    template <bool Batched>
    using LoaderB = TmaLoader<typename Gemm::TileB, cluster.m, Batched>;
    using BlockRing = Either<has_block_scales<Config>, BlockScaleRing<Config>, NoBlockScaleRing>;
    /// Of B: about what memory delivers between two kernels. More would hold up the loads.
    static constexpr int early_k_tiles =
        ceil_div(is_packed<typename Config::B> ? 16 << 10 : 32 << 10, Gemm::TileB::bytes);

public:
    static constexpr int ring_bytes = Ring::stage_bytes;
    static constexpr int barrier_bytes = Ring::barrier_bytes;
    static constexpr int scale_bytes = Config::stages * GroupTable::bytes + BlockRing::bytes;
    /// With group scales they take the K tiles in turn. With more of them than stages, one could mistake a
    /// barrier's phase.
    static constexpr int scale_warps = has_group_scales<Config>
                                           ? smaller(arch::warpgroup_warps - 1, Config::stages)
                                           : has_block_scales<Config>;
    static constexpr int producer_registers =
        larger(40, GroupTable::loader_registers + BlockRing::loader_registers);

    TILECAST_DEVICE AsyncTmaPipeline(unsigned ring, unsigned scales, unsigned barriers, int rank)
        : ring_(ring, barriers), block_scales_(scales), scales_(scales), rank_(rank) {}

    /// For one thread, before a barrier of the block, or of the cluster if it multicasts.
    TILECAST_DEVICE void init_barriers() const {
        constexpr int lanes = has_group_scales<Config> ? arch::wave_size : 1;
        ring_.init(has_group_scales<Config> ? 1 + lanes : 1,
                   (lanes + tile_blocks - 1) * Gemm::threads / arch::wave_size);
        if constexpr (has_block_scales<Config>) block_scales_.init_barriers(Gemm::threads);
        arch::Mbarrier::publish_inits();
    }

    /// For one thread of the producer's warp.
    static TILECAST_DEVICE void prefetch_maps(const TmaGemmArguments& arguments) {
        LoaderB<false>::prefetch_maps(arguments.b, arguments.gemm.b_rows);
        // Groups load as if A had only whole tiles.
        LoaderA<false>::prefetch_maps(
            arguments.a, arguments.gemm.batch.is_grouped() ? Config::block_tile.m : arguments.gemm.a_rows);
    }

    /// For one warp. Before its first use of an mbarrier it calls `await_barriers()`, as produce_scales()
    /// does. What comes before that overlaps their initialisation.
    template <bool Batched, class AwaitBarriers>
    TILECAST_DEVICE void produce(const TmaGemmArguments& arguments, const Work& work,
                                 AwaitBarriers await_barriers) {
        const int m = rank_ % cluster.m, n = rank_ / cluster.m % cluster.n;
        const unsigned same_row = every_nth_bit(cluster.m, cluster.n) << (rank_ - n * cluster.m);
        const unsigned same_column = every_nth_bit(1, cluster.m) << (rank_ - m);
        const GemmArguments& gemm = arguments.gemm;
        const auto batch_in = [&](const Input& operand) {
            return operand.batch_stride != 0 ? work.batch : 0;
        };
        const bool grouped = Batched && gemm.batch.is_grouped(), gated = gemm.b.gate_rows != 0;
        const LoaderA<Batched> a(arguments.a, {batch_in(gemm.a), work.row, work.end_row, grouped, false}, n,
                                 same_row);
        const LoaderB<Batched> b(arguments.b, {batch_in(gemm.b), work.column, gemm.b_rows, false, gated}, m,
                                 same_column);

        if (prefetches(gemm.tiling) && arch::elect_one()) {
            TILECAST_NO_UNROLL
            for (int k_tile = 0; k_tile < smaller(work.k_tiles, early_k_tiles); ++k_tile)
                b.prefetch(k_of(work, k_tile));
        }

        __builtin_assume(work.k_tiles > 0);
        TILECAST_NO_UNROLL
        for (int k_tile = 0; k_tile < work.k_tiles; ++k_tile) {
            // Inside the loop, so that the compiler leaves nothing to work out between this and the loads.
            if (k_tile == 0) start(await_barriers);
            ring_.wait_until_empty();
            if (arch::elect_one()) {
                ring_.full().arrive_expect_tx(a.bytes() + b.bytes());
                b.issue(ring_.stage().template tile<1>(), k_of(work, k_tile), ring_.full());
                a.issue(ring_.stage().template tile<0>(), k_of(work, k_tile), ring_.full());
            }
            ring_.advance();
        }
        reverse_k(gemm.tiling);
    }

    /// For each of the scale_warps. `k_tile` is the warp's first of this tile, and then of the next.
    template <class AwaitBarriers>
    TILECAST_DEVICE void produce_scales(const GemmArguments& arguments, const Work& work,
                                        [[maybe_unused]] int& k_tile, AwaitBarriers await_barriers) {
        const GemmOperand b = arguments.b.of_batch(work.batch, arguments.b_rows);
        if constexpr (has_block_scales<Config>) {
            block_scales_.produce(
                arguments.a.of_batch(work.batch, work.end_row), b, work, [&](int i) { return k_of(work, i); },
                [&] { start(await_barriers); });
        } else {
            const typename GroupTable::Loader loader(b, work);
            if (prefetches(arguments.tiling)) loader.prefetch(k_of(work, k_tile));
            start(await_barriers);
            TILECAST_NO_UNROLL
            for (; k_tile < work.k_tiles; k_tile += scale_warps) {
                loader.fill(group_scales(), k_of(work, k_tile), [&] { ring_.wait_until_empty(); });
                ring_.full().arrive();
                ring_.advance(scale_warps);
            }
            k_tile -= work.k_tiles;
        }
        reverse_k(arguments.tiling);
    }

    /// For the producer, at the end.
    TILECAST_DEVICE void await_consumers() { ring_.wait_until_all_empty(); }

    /// For the warpgroups. Sets the accumulators to the work's product, and calls `meanwhile(K tile)` in the
    /// shadow of each K tile's MMAs.
    template <class Meanwhile>
    TILECAST_DEVICE void consume(Gemm& gemm, const GemmArguments& arguments, const Work& work,
                                 Meanwhile meanwhile) {
        int oldest = ring_.index();
        const auto release_oldest = [&] {
            ring_.template release<tile_blocks, has_group_scales<Config>>(oldest, rank_);
            oldest = oldest + 1 == Config::stages ? 0 : oldest + 1;
        };
        __builtin_assume(work.k_tiles > 0);
        gemm.run(arguments.b, work.end_row - work.row, [&](auto&& k_tiles) {
            TILECAST_NO_UNROLL
            for (int k_tile = 0; k_tile < work.k_tiles; ++k_tile) {
                const int stage = ring_.index();
                const auto scales = acquire_scales(k_tile);
                ring_.wait_until_full();
                ring_.advance();
                k_tiles.multiply(stage, scales, k_tile == 0, release_oldest);
                if constexpr (has_block_scales<Config>) block_scales_.release(k_tile, work.k_tiles);
                meanwhile(k_tile);
            }
            k_tiles.finish(release_oldest);
        });
    }

    /// For a scale warp, to reach its first stage.
    TILECAST_DEVICE void skip(int stages) { ring_.advance(stages); }

private:
    template <class AwaitBarriers>
    TILECAST_DEVICE void start(AwaitBarriers await_barriers) const {
        if (!is_first_tile_) return;
        await_barriers();
        arch::grid_dependency_wait();
    }

    TILECAST_DEVICE GroupTable group_scales() const { return {scales_ + ring_.index() * GroupTable::bytes}; }

    TILECAST_DEVICE auto acquire_scales([[maybe_unused]] int k_tile) const {
        if constexpr (has_block_scales<Config>) {
            return block_scales_.acquire(k_tile);
        } else {
            return group_scales();
        }
    }

    /// With one row of tiles, B sets the time, and is usually weights that no cache holds. So its start is
    /// brought to the L2 cache while the kernel before is ending, and memory would idle.
    TILECAST_DEVICE bool prefetches(const Tiling& tiling) const {
        return is_first_tile_ && tiling.tiles_m == 1;
    }

    /// The next tile starts on the end of K that is still in the L2 cache.
    TILECAST_DEVICE void reverse_k(const Tiling& tiling) {
        backwards_ = !backwards_ && !tiling.keeps_k_order;
        is_first_tile_ = false;
    }

    TILECAST_DEVICE int k_of(const Work& work, int k_tile) const {
        return (work.first_k_tile + (backwards_ ? work.k_tiles - 1 - k_tile : k_tile)) * Config::block_tile.k;
    }

    static TILECAST_DEVICE constexpr unsigned every_nth_bit(int n, int count) {
        return ((1U << n * count) - 1) / ((1U << n) - 1);
    }

    Ring ring_;
    BlockRing block_scales_;
    unsigned scales_;
    int rank_;
    bool backwards_ = false, is_first_tile_ = true;
};

}  // namespace tilecast
