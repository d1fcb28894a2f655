// The kernel of pipelines whose warps specialise: the last warpgroup produces stages, the others consume
// them.
#pragma once

#include <tilecast/ops/gemm/group_scan.hpp>
#include <tilecast/ops/gemm/hopper/deferred_epilogue.hpp>
#include <tilecast/ops/gemm/hopper/lead.hpp>
#include <tilecast/ops/gemm/hopper/prefetch.hpp>
#include <tilecast/ops/gemm/hopper/split_k.hpp>

namespace tilecast {

template <class Config, class Pipeline, class Epilogue = DeferredEpilogue<Config>>
class SpecialisedGemmKernel {
    using Gemm = HopperGemm<Config>;
    using Output = OutputTile<Config, Gemm>;
    static constexpr bool plain = is_plain_variant<Config>;
    using Schedule = TileSchedule<Config::block_tile, Config::cluster, !plain, plain, ScannedGroup<1>>;

public:
    using Arguments = TmaGemmArguments;
    static constexpr int threads = Gemm::threads + arch::warpgroup_size;
    static constexpr int shared_bytes =
        Pipeline::ring_bytes + Epilogue::shared_bytes + Pipeline::scale_bytes + Pipeline::barrier_bytes;
    static constexpr int resident =
        specialised_resident_blocks(Config::block_tile, Gemm::warpgroups, shared_bytes);

    static TILECAST_DEVICE void run(const Arguments& arguments) {
        if constexpr (has_plain_variant<Config>) {
            if (arguments.gemm.is_plain)
                return SpecialisedGemmKernel<PlainVariant<Config>, PlainOf<Pipeline>, PlainOf<Epilogue>>::run(
                    arguments);
        }
        const unsigned ring = arch::allocate_shared<shared_bytes>();
        const int rank = arch::cluster_rank();
        Pipeline pipeline(ring, ring + scales_offset, ring + scales_offset + Pipeline::scale_bytes, rank);
        const int role = warp_id() - Gemm::threads / arch::wave_size;

        if (role >= 0) {
            if (role == 0 && arch::elect_one()) Pipeline::prefetch_maps(arguments);
            if constexpr (multicasts) arch::cluster_arrive();
            if constexpr (moves_registers) arch::shrink_registers<producer_registers>();
            if (role > 0) return assist(arguments, pipeline, schedule_of(rank), ring, role - 1);
            if (!plain && arguments.gemm.is_batched) return produce<true>(arguments, pipeline, rank);
            produce<false>(arguments, pipeline, rank);
        } else {
            if (arch::thread_id() == 0) {
                if (!plain) Epilogue::init_barriers(ring + Pipeline::ring_bytes);
                pipeline.init_barriers(arguments.gemm);
            }
            arch::wave_barrier();
            if constexpr (multicasts) arch::cluster_arrive();
            await_barriers();
            if constexpr (moves_registers) arch::grow_registers<consumer_registers>();
            consume(arguments, pipeline, schedule_of(rank), ring, rank);
        }
    }

private:
    static constexpr int scales_offset = Pipeline::ring_bytes + Epilogue::shared_bytes;
    static constexpr bool multicasts = Schedule::tile_blocks > 1;

    // Warpgroups start with equal shares of the registers. Where that is too few for the accumulators, the
    // producer's go to the consumers.
    static constexpr bool moves_registers =
        resident == 2
            ? Gemm::registers > 32
            : Gemm::warpgroups > 1 &&
                  Gemm::registers > (Gemm::warpgroups == 2 && Gemm::down < 3 ? (plain ? 64 : 48) : 32);
    static constexpr int producer_registers = Pipeline::producer_registers;
    static constexpr int equal_share = resident == 1 && Gemm::warpgroups == 2 ? 168 : 128;
    static constexpr int consumer_registers =
        equal_share + (equal_share - producer_registers) / Gemm::warpgroups / 8 * 8;

    /// Every warp calls it once. Afterwards the mbarriers are initialised, in the whole cluster if it
    /// multicasts.
    static TILECAST_DEVICE void await_barriers() {
        multicasts ? arch::cluster_wait() : arch::barrier_among_roles<threads>();
    }

    /// Each role makes its own. A value that they share must lie in one of the producer's few registers.
    static TILECAST_DEVICE Schedule schedule_of(int rank) { return {arch::fresh_cluster_id(), rank}; }

    /// Maps of two dimensions have code of their own, since all before the first load adds to the time.
    template <bool Batched>
    static TILECAST_DEVICE void produce(const Arguments& arguments, Pipeline& pipeline, int rank) {
        TileSchedule<Config::block_tile, Config::cluster, Batched, plain, ScannedGroup<1>> schedule(
            arch::fresh_cluster_id(), rank);
        if (!schedule.start(arguments.gemm)) return await_barriers();
        do {
            pipeline.template produce<Batched>(arguments, schedule.work(arguments.gemm),
                                               [] { await_barriers(); });
        } while (schedule.advance(arguments.gemm));
        if constexpr (multicasts) pipeline.await_consumers();
    }

    /// The producer's three spare warps assist the pipeline, and load what the epilogue needs.
    static TILECAST_DEVICE void assist(const Arguments& all, Pipeline& pipeline, Schedule schedule,
                                       unsigned ring, int warp) {
        const GemmArguments& arguments = all.gemm;
        const Tiling& tiling = arguments.tiling;
        const bool fused =
            !plain && fuses<Config> && arguments.fusion.level > FusionLevel::scalar && tiling.parts == 1;
        const bool loads = warp < Pipeline::assistants(arguments);
        if ((!loads && !fused) || !schedule.start(arguments)) return await_barriers();
        Epilogue epilogue(all, ring + Pipeline::ring_bytes);
        int k_tile = warp;
        loads ? pipeline.skip(warp) : await_barriers();
        do {
            const Work work = schedule.work(arguments);
            if (loads) pipeline.assist(arguments, work, k_tile, [] { await_barriers(); });
            if (!fused) continue;
            arch::grid_dependency_wait();
            const int thread = warp * arch::wave_size + arch::fresh_lane_id();
            if (tiling.cluster_split == 1) epilogue.prepare(output_of<Config>(arguments, work), thread);
            prefetch_fusion<Output::shape, arch::warpgroup_size - arch::wave_size>(
                arguments, output_of<Config>(arguments, work), thread,
                Epilogue::prefetches_residual(arguments));
        } while (schedule.advance(arguments));
    }

    static TILECAST_DEVICE void consume(const Arguments& all, Pipeline& pipeline, Schedule schedule,
                                        unsigned ring, int rank) {
        const GemmArguments& arguments = all.gemm;
        const Tiling& tiling = arguments.tiling;
        Gemm gemm(ring);
        Epilogue epilogue(all, ring + Pipeline::ring_bytes);
        if (arguments.has_c_map && arch::thread_id() == 0) arch::prefetch(all.c);
        arch::grid_dependency_wait();
        if (!schedule.start(arguments)) return;
        do {
            const Work work = schedule.work(arguments);
            const Work output = output_of<Config>(arguments, work);
            const float factor = common_factor<Config>(arguments.fusion, work.batch);
            const WarpgroupLead<Gemm> lead(work, plain ? 0 : tiling.lead_k_tiles);
            epilogue.begin(gemm, output);
            pipeline.consume(gemm, arguments, work, [&](int k_tile) {
                epilogue.store_due_piece(gemm, output, k_tile);
                lead.after(k_tile);
            });
            if (tiling.cluster_split > 1)
                return SplitEpilogue<Config>::reduce_in_cluster(gemm, arguments, output, factor, ring, rank);
            // The largest tiles have no register for what comes next, and store each tile as their last.
            if (!Gemm::is_crowded) schedule.advance(arguments);
            if (!plain && tiling.parts > 1) {
                SplitEpilogue<Config>::store_part(gemm, arguments, output);
            } else {
                epilogue.store(gemm, output, factor, Gemm::is_crowded || !schedule.has_work(arguments), ring);
            }
            if (Gemm::is_crowded) schedule.advance(arguments);
        } while (schedule.has_work(arguments));
    }
};

}  // namespace tilecast
