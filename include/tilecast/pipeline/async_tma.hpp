// The `async` K loop on Hopper. One thread has the copy engine fill a ring of stages, and warpgroups multiply
// them. The ring runs on from one tile into the next, so the copies never drain between tiles.
//
// In a cluster, blocks of one row share their tile of A, and those of one column their tile of B.
#pragma once

#include <tilecast/block/warpgroup_gemm.hpp>
#include <tilecast/core/work.hpp>
#include <tilecast/tile/panel_fetch.hpp>

namespace tilecast {

template <class Config>
class AsyncTmaPipeline {
    using Stage = PanelStage<Config>;
    using Gemm = WarpgroupGemm<Config>;
    using Scales = StageScales<Config>;
    static constexpr Shape cluster = Config::cluster;
    static constexpr int tile_blocks = cluster.m * cluster.n;
    template <bool Layered>
    using FetchA = PanelFetch<typename Stage::TileA, cluster.n, Layered>;
    template <bool Layered>
    using FetchB = PanelFetch<typename Stage::TileB, cluster.m, Layered>;
    /// A fill of several steps' scales runs ahead of the stages, so their ring is then twice as long.
    static constexpr int tables = Config::stages * (Scales::fill_steps > 1 ? 2 : 1);
    static_assert(Scales::fill_steps - 1 <= tables - Config::stages);
    /// Of B: about what memory delivers between two kernels. More would hold up the fetches.
    static constexpr int early_steps =
        ceil_div(same_type<typename Config::B, int4x2> ? 16 << 10 : 32 << 10, Stage::TileB::bytes);

public:
    static constexpr int ring_bytes = Config::stages * Stage::bytes;
    static constexpr int barrier_bytes = Config::stages * 2 * arch::PhaseBarrier::bytes;
    static constexpr int scale_bytes = tables * Scales::bytes;
    /// They take the steps in turn. With more of them than stages, one could mistake a barrier's phase.
    static constexpr int scale_warps = scale_bytes > 0 ? smaller(arch::warpgroup_warps - 1, Config::stages)
                                                       : 0;
    static constexpr int producer_registers = larger(40, Scales::loader_registers);

    TILECAST_DEVICE AsyncTmaPipeline(unsigned ring, unsigned scales, unsigned barriers, int rank)
        : ring_(ring), scales_(scales), barriers_(barriers), rank_(rank) {}

    /// For one thread, before a barrier of the block, or of the cluster if it multicasts.
    TILECAST_DEVICE void init_barriers() const {
        TILECAST_UNROLL
        for (int stage = 0; stage < Config::stages; ++stage) {
            full(stage).init(scale_warps > 0 ? 2 : 1);
            empty(stage).init(tile_blocks * Gemm::threads / arch::wave_size);
        }
        arch::PhaseBarrier::publish_inits();
    }

    /// For the thread that will produce.
    static TILECAST_DEVICE void prefetch_maps(const TmaGemmArguments& arguments) {
        FetchB<false>::prefetch_maps(arguments.b, arguments.gemm.b_rows);
        // Groups fetch as if A had only whole tiles.
        FetchA<false>::prefetch_maps(
            arguments.a, arguments.gemm.batch.is_grouped() ? Config::block_tile.m : arguments.gemm.a_rows);
    }

    /// For one thread. A branch in this loop would show in the time of a small product.
    template <bool Layered>
    TILECAST_DEVICE void produce(const TmaGemmArguments& arguments, const Work& work) {
        const int m = rank_ % cluster.m, n = rank_ / cluster.m % cluster.n;
        const unsigned same_row = every_nth_bit(cluster.m, cluster.n) << (rank_ - n * cluster.m);
        const unsigned same_column = every_nth_bit(1, cluster.m) << (rank_ - m);
        const GemmArguments& gemm = arguments.gemm;
        const FetchA<Layered> a(arguments.a, gemm.a,
                                {work.batch, work.row, work.end_row, Layered && gemm.batch.is_grouped()}, n,
                                same_row);
        const FetchB<Layered> b(arguments.b, gemm.b, {work.batch, work.column, gemm.b_rows, false}, m,
                                same_column);

        const int early = prefetches(gemm.tiling) ? smaller(work.steps, early_steps) : 0;
        TILECAST_NO_UNROLL
        for (int step = 0; step < early; ++step) b.prefetch(k_of(work, work.first_step + step));

        TILECAST_NO_UNROLL
        for (int step = work.first_step; step < work.first_step + work.steps; ++step) {
            empty(stage_).wait(parity_ ^ 1);
            full(stage_).arrive_expecting(a.bytes() + b.bytes());
            const unsigned stage = ring_ + stage_ * Stage::bytes;
            // Inside the loop, so that the compiler leaves nothing to work out between this and the fetches.
            if (step == work.first_step) arch::follow_previous_kernel();
            const int k = k_of(work, step);
            b.issue(stage + Stage::TileA::bytes, k, full(stage_));
            a.issue(stage, k, full(stage_));
            turn();
        }
        turn_round(gemm.tiling);
    }

    /// For each of the scale_warps. `step` is the warp's first of this tile, and then of the next.
    TILECAST_DEVICE void produce_scales(const GemmArguments& arguments, const Work& work, int& step) {
        const typename Scales::Loader loader(arguments.a.of_batch(work.batch, work.end_row),
                                             arguments.b.of_batch(work.batch, arguments.b_rows), work);
        if constexpr (has_group_scales<Config>) {
            if (prefetches(arguments.tiling)) loader.prefetch(k_of(work, work.first_step + step));
        }
        const auto await_stage = [&] { empty(stage_).wait(parity_ ^ 1); };
        TILECAST_NO_UNROLL
        for (; step < work.steps; step += scale_warps) {
            if (step < scale_warps) arch::follow_previous_kernel();  // as late as in produce()
            const int own = step + loader.own_step();
            if (step % Scales::fill_steps == 0 && own < work.steps) {
                loader.fill(table(own - step), k_of(work, work.first_step + own), full(stage_), await_stage);
            } else {
                await_stage();
            }
            arch::wave_barrier();  // the scales are written, or expected
            if (lane_id() == 0) full(stage_).arrive();
            turn(scale_warps);
        }
        step -= work.steps;
        turn_round(arguments.tiling);
    }

    /// For the producer, at the end: its block must not exit while another can still signal its barriers.
    TILECAST_DEVICE void await_consumers() {
        TILECAST_NO_UNROLL
        for (int i = 0; i < Config::stages; ++i) {
            empty(stage_).wait(parity_ ^ 1);
            turn();
        }
    }

    /// For the warpgroups. Sets the sums to the work's product, and calls `meanwhile(step)` in the shadow of
    /// each step's multiplies.
    template <class Meanwhile>
    TILECAST_DEVICE void consume(Gemm& gemm, const GemmArguments& arguments, const Work& work,
                                 Meanwhile meanwhile) {
        int oldest = stage_;
        bool has_landed = false;
        const auto release_oldest = [&] {
            release(oldest);
            // The next multiply waits for this answer, which is slow to come, so it is asked for early.
            if constexpr (Gemm::idles_between_steps) has_landed = full(stage_).has_ended(parity_);
            oldest = oldest + 1 == Config::stages ? 0 : oldest + 1;
        };
        __builtin_assume(work.steps > 0);
        gemm.run(arguments, [&](auto&& steps) {
            TILECAST_NO_UNROLL
            for (int step = 0; step < work.steps; ++step) {
                const int stage = stage_;
                const Scales scales = table();
                if (!Gemm::idles_between_steps || TILECAST_RARELY(!has_landed)) full(stage).wait(parity_);
                turn();
                steps.multiply(stage, scales, step == 0, release_oldest);
                meanwhile(step);
            }
            steps.finish(release_oldest);
        });
    }

    /// Goes on by no more than the ring's length.
    TILECAST_DEVICE void turn(int stages = 1) {
        stage_ += stages;
        if (stage_ >= Config::stages) {
            stage_ -= Config::stages;
            parity_ ^= 1;
        }
    }

private:
    TILECAST_DEVICE arch::PhaseBarrier full(int stage) const {
        return {barriers_ + stage * arch::PhaseBarrier::bytes};
    }
    TILECAST_DEVICE arch::PhaseBarrier empty(int stage) const { return full(Config::stages + stage); }

    /// The scales of this step, or of one ahead.
    TILECAST_DEVICE Scales table(int ahead = 0) const {
        const int at = stage_ + parity_ * (tables - Config::stages) + ahead;
        return {scales_ + (ahead > 0 && at >= tables ? at - tables : at) * Scales::bytes};
    }

    /// With one row of tiles, B sets the time, and is usually weights that no cache holds. So its start is
    /// brought to the L2 cache while the kernel before is ending, and memory would idle.
    TILECAST_DEVICE bool prefetches(const Tiling& tiling) const {
        return is_first_tile_ && tiling.tiles_m == 1;
    }

    /// The next tile starts on the end of K that is still in the L2 cache.
    TILECAST_DEVICE void turn_round(const Tiling& tiling) {
        backwards_ = !backwards_ && !tiling.keeps_k_order;
        is_first_tile_ = false;
    }

    TILECAST_DEVICE int k_of(const Work& work, int step) const {
        return (backwards_ ? 2 * work.first_step + work.steps - 1 - step : step) * Config::block_tile.k;
    }

    /// Tells every producer that writes to this block's stage that this warp has finished with it.
    TILECAST_DEVICE void release(int stage) const {
        if (lane_id() >= tile_blocks) return;
        if constexpr (tile_blocks == 1) {
            empty(stage).arrive();
        } else {
            empty(stage).arrive_in_block(rank_ - rank_ % tile_blocks + lane_id());
        }
    }

    static TILECAST_DEVICE constexpr unsigned every_nth_bit(int n, int count) {
        return ((1U << n * count) - 1) / ((1U << n) - 1);
    }

    unsigned ring_, scales_, barriers_;
    int rank_;
    int stage_ = 0;
    unsigned parity_ = 0;
    bool backwards_ = false, is_first_tile_ = true;
};

}  // namespace tilecast
