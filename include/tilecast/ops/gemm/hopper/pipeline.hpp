// The `async` main loop on Hopper. One thread's TMA loads fill a ring of stages, and warpgroups multiply
// them. The ring runs on from one tile into the next, so the copies never drain between tiles.
//
// In a cluster, blocks of one row share their tile of A, and those of one column their tile of B.
//
// The producer's spare warps load what TMA cannot: scales, and an A whose rows are gathered.
#pragma once

#include <tilecast/core/unrolled.hpp>
#include <tilecast/core/work.hpp>
#include <tilecast/ops/gemm/arguments.hpp>
#include <tilecast/ops/gemm/hopper/block_gemm.hpp>
#include <tilecast/pipeline/mbarrier_ring.hpp>
#include <tilecast/tile/panel_gather.hpp>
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
    /// 8-bit activations are gathered as they are quantized.
    static constexpr bool can_gather = sizeof(typename Config::A) == 2 && Config::a_major == Major::k &&
                                       !Config::column_major_c && !is_plain_variant<Config>;
    /// The spare warps that take the K tiles in turn. With more of them than stages, one could mistake a
    /// barrier's phase.
    static constexpr int turns = smaller(arch::warpgroup_warps - 1, Config::stages);

public:
    static constexpr int ring_bytes = Ring::stage_bytes;
    static constexpr int barrier_bytes = Ring::barrier_bytes;
    static constexpr int scale_bytes = Config::stages * GroupTable::bytes + BlockRing::bytes;
    static constexpr int producer_registers = larger(40, GroupTable::loader_registers);

    TILECAST_DEVICE AsyncTmaPipeline(unsigned ring, unsigned scales, unsigned barriers, int rank)
        : ring_(ring, barriers), block_scales_(scales), scales_(scales), rank_(rank) {}

    /// For one thread, before a barrier of the block, or of the cluster if it multicasts.
    TILECAST_DEVICE void init_barriers(const GemmArguments& arguments) const {
        constexpr int lanes = has_group_scales<Config> ? arch::wave_size : 1;
        ring_.init(takes_turns(arguments) ? 1 + arch::wave_size : 1,
                   (lanes + tile_blocks - 1) * Gemm::threads / arch::wave_size);
        if constexpr (has_block_scales<Config>) block_scales_.init_barriers(Gemm::threads);
        arch::Mbarrier::publish_inits();
    }

    /// How many of the spare warps call assist().
    static TILECAST_DEVICE int assistants(const GemmArguments& arguments) {
        return takes_turns(arguments) ? turns : has_block_scales<Config>;
    }

    /// For one thread of the producer's warp.
    static TILECAST_DEVICE void prefetch_maps(const TmaGemmArguments& arguments) {
        LoaderB<false>::prefetch_maps(arguments.b, arguments.gemm.b_rows);
        // Groups load as if A had only whole tiles.
        LoaderA<false>::prefetch_maps(
            arguments.a, arguments.gemm.batch.is_grouped() ? Config::block_tile.m : arguments.gemm.a_rows);
    }

    /// For one warp. Before its first use of an mbarrier it calls `await_barriers()`, as assist()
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
        const int end_row = Batched && gathers(gemm) ? work.row : work.end_row;
        const LoaderA<Batched> a(arguments.a, {batch_in(gemm.a), work.row, end_row, grouped, false}, n,
                                 same_row);
        const LoaderB<Batched> b(arguments.b, {batch_in(gemm.b), work.column, gemm.b_rows, false, gated}, m,
                                 same_column);

        if (prefetches(gemm) && arch::elect_one()) {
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

    /// For each of the assistants(). `k_tile` is the warp's first of this tile, and then of the next.
    template <class AwaitBarriers>
    TILECAST_DEVICE void assist(const GemmArguments& arguments, const Work& work,
                                [[maybe_unused]] int& k_tile, AwaitBarriers await_barriers) {
        const GemmOperand b = arguments.b.of_batch(work.batch, arguments.b_rows);
        if constexpr (has_block_scales<Config>) {
            block_scales_.produce(
                arguments.a.of_batch(work.batch, work.end_row), b, work, [&](int i) { return k_of(work, i); },
                [&] { start(await_barriers); });
        } else {
            const typename GroupTable::Loader loader(b, work);
            if (prefetches(arguments)) loader.prefetch(k_of(work, k_tile));
            start(await_barriers);
            const auto take_turns = [&](auto before, auto after) {
                TILECAST_NO_UNROLL
                for (; k_tile < work.k_tiles; k_tile += turns) {
                    before();
                    loader.fill(group_scales(), k_of(work, k_tile), [&] { ring_.wait_until_empty(); });
                    after();
                    ring_.full().arrive();
                    ring_.advance(turns);
                }
            };
            if constexpr (can_gather) {
                if (gathers(arguments)) {
                    const PanelGather<typename Gemm::TileA> gather({arguments.gathered_rows + work.row},
                                                                   work.end_row - work.row);
                    take_turns(
                        [&] {
                            ring_.wait_until_empty();
                            gather.start(ring_.stage().template tile<0>(), arguments.a, k_of(work, k_tile));
                            arch::end_copy_group();
                        },
                        [] {
                            arch::wait_for_copies<0, 0>();
                            Config::Instruction::fence_stores();
                        });
                }
            }
            if (has_group_scales<Config>) take_turns([] {}, [] {});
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
            if constexpr (requires { k_tiles.promote(); }) {
                consume_by_tables(k_tiles, work.k_tiles, release_oldest, meanwhile);
            } else {
                TILECAST_NO_UNROLL
                for (int k_tile = 0; k_tile < work.k_tiles; ++k_tile) {
                    const auto scales = scales_of(k_tile);
                    if constexpr (has_block_scales<Config>) block_scales_.acquire(k_tile);
                    ring_.wait_until_full();
                    const int stage = ring_.index();
                    ring_.advance();
                    k_tiles.multiply(stage, scales, k_tile == 0, release_oldest);
                    if constexpr (has_block_scales<Config>) block_scales_.release(k_tile, work.k_tiles);
                    meanwhile(k_tile);
                }
            }
            k_tiles.finish(release_oldest);
        });
    }

    /// For an assistant, to reach its first stage.
    TILECAST_DEVICE void skip(int stages) { ring_.advance(stages); }

private:
    /// Here the tensor cores wait for whatever a warpgroup does between two K tiles, above all for each
    /// branch that it takes. So the loop is unrolled over a table of scales.
    template <class KTiles, class Release, class Meanwhile>
    TILECAST_DEVICE void consume_by_tables(const KTiles& k_tiles, int count, Release release,
                                           Meanwhile meanwhile) {
        constexpr int run = BlockRing::table_k_tiles;
        int k_tile = 0;
        const auto step = [&](int in_table) TILECAST_INLINE {
            const int stage = ring_.index();
            ring_.advance();
            k_tiles.start(stage, block_scales_.table(0), in_table, [&] {
                if (in_table > 0 || k_tile > 0) release();
            });
            meanwhile(k_tile);
            if (TILECAST_RARELY(++k_tile == count)) return false;
            if (in_table + 1 == run) {
                block_scales_.release_table();
                block_scales_.acquire(0);
            }
            const bool has_landed = ring_.is_full();
            k_tiles.promote();
            if (TILECAST_RARELY(!has_landed)) ring_.wait_until_full();
            return true;
        };
        block_scales_.acquire(0);
        ring_.wait_until_full();
        TILECAST_NO_UNROLL
        while (all_known<run>(step)) {
        }
        block_scales_.release_table();
    }

    static TILECAST_DEVICE bool gathers(const GemmArguments& arguments) {
        return can_gather && TILECAST_RARELY(arguments.gathered_rows != nullptr);
    }
    static TILECAST_DEVICE bool takes_turns(const GemmArguments& arguments) {
        return has_group_scales<Config> || gathers(arguments);
    }

    template <class AwaitBarriers>
    TILECAST_DEVICE void start(AwaitBarriers await_barriers) const {
        if (!is_first_tile_) return;
        await_barriers();
        arch::grid_dependency_wait();
    }

    TILECAST_DEVICE GroupTable group_scales() const { return {scales_ + ring_.index() * GroupTable::bytes}; }

    TILECAST_DEVICE auto scales_of([[maybe_unused]] int k_tile) const {
        if constexpr (has_block_scales<Config>) {
            return block_scales_.table(k_tile);
        } else {
            return group_scales();
        }
    }

    /// With one row of tiles, or among experts, B sets the time, and is usually weights that no cache holds.
    /// So its start is brought to the L2 cache while the kernel before is ending, and memory would idle.
    TILECAST_DEVICE bool prefetches(const GemmArguments& arguments) const {
        return is_first_tile_ &&
               (arguments.tiling.tiles_m == 1 || (!is_plain_variant<Config> && arguments.batch.is_settled));
    }

    /// The next tile starts on the end of K that is still in the L2 cache.
    TILECAST_DEVICE void reverse_k(const Tiling& tiling) {
        backwards_ = !backwards_ && !tiling.keeps_k_order;
        is_first_tile_ = false;
    }

    TILECAST_DEVICE int k_of(const Work& work, int k_tile) const {
        constexpr int run = BlockRing::forward_k_tiles;
        const int in_runs = work.k_tiles & -run;
        if (backwards_ && (run == 1 || k_tile < in_runs)) k_tile = (in_runs - 1 - k_tile) ^ (run - 1);
        return (work.first_k_tile + k_tile) * Config::block_tile.k;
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
