// The kernel of the `stream` pipeline, for a few rows of A against a B that is read once.
//
// It needs no tensor maps, mbarriers or clusters, so it starts sooner than the warp-specialised kernel. Warps
// share out K, so tiles can be narrow enough to fill the GPU, and many warps hide the latency of widening B.
#pragma once

#include <tilecast/ops/gemm/epilogue/destination.hpp>
#include <tilecast/ops/gemm/group_scan.hpp>
#include <tilecast/ops/gemm/stream/warp_gemm.hpp>

namespace tilecast {

/// All threads copy a ring of stages asynchronously, with one barrier for each K tile.
template <class Config>
struct StreamPipeline {
    using Gemm = StreamGemm<Config>;
    using Stage = typename Gemm::OperandStage;
    using Ring = StageRing<Stage, Config::stages>;
    static constexpr int shared_bytes = Ring::bytes;

    template <bool Regular>
    static TILECAST_DEVICE void run(Gemm& gemm, const GemmOperand& a, const GemmOperand& b, const Work& work,
                                    const GemmArguments& arguments, unsigned shared) {
        constexpr int ahead = Config::stages - 1;
        auto copy_a = copy_of_a(a, arguments.gathered_rows, work);
        auto copy_b = copy_of_b(b, work);
        typename Gemm::Scales::Copy copy_scales(a, b, work);
        const int end = work.first_k_tile + work.k_tiles;
        // Only the K tile that hangs over the end of K takes the slower copies.
        const int partial = a.columns % Config::block_tile.k != 0 ? a.columns / Config::block_tile.k : -1;
        const auto copy = [&]<bool Weights, bool Activations>(Stage stage, int k_tile) {
            const auto start = [&]<bool Whole>() {
                if (Weights) copy_b.template start<Whole>(stage.template tile<1>(), k_tile, k_tile < end);
                if (Activations) copy_a.template start<Whole>(stage.template tile<0>(), k_tile, k_tile < end);
            };
            if (Regular && (is_plain_variant<Config> || !TILECAST_RARELY(k_tile == partial))) {
                start.template operator()<true>();
            } else {
                start.template operator()<false>();
            }
            if (has_group_scales<Config> ? Weights : Activations)
                copy_scales.template start<Regular>(stage.template tile<2>(), k_tile, k_tile < end);
            if (Activations) arch::end_copy_group();
        };
        const auto fill = [&]<bool Weights, bool Activations>() {
            TILECAST_NO_UNROLL
            for (int i = 0; i < ahead; ++i)
                copy.template operator()<Weights, Activations>({shared + i * Stage::bytes},
                                                               work.first_k_tile + i);
        };

        if constexpr (!is_plain_variant<Config>) {
            if (!arguments.batch.is_settled) arch::grid_dependency_wait();
            fill.template operator()<true, false>();
        }
        arch::grid_dependency_wait();
        fill.template operator()<is_plain_variant<Config>, true>();
        Ring ring(shared);
        __builtin_assume(work.k_tiles > 0);
        TILECAST_NO_UNROLL
        for (int k_tile = work.first_k_tile; k_tile < end; ++k_tile) {
            arch::wait_for_copies<ahead - 1, 0>();
            const bool has_outlier = copy_scales.template finish<Regular>(ring.current.template tile<2>());
            const auto refill = [&] { copy.template operator()<true, true>(ring.previous, k_tile + ahead); };
            // After either barrier this K tile is written, and the one before is read.
            if (!Gemm::has_outliers) arch::barrier();
            if (Gemm::has_outliers && TILECAST_RARELY(arch::in_any_thread(has_outlier))) {
                refill();
                gemm.multiply_with_outliers(ring.current);
            } else {
                gemm.template multiply<Regular>(ring.current, b, refill);
            }
            ring.advance();
        }
        gemm.template finish<Regular>(b);
    }

private:
    static constexpr int threads = block_threads<Config>;
    static constexpr bool preshuffled = reads_preshuffled_b<Config>;

    /// Only groups are gathered, and the kernel that wrote their counts has ended.
    static TILECAST_DEVICE auto copy_of_a(const Matrix& a, [[maybe_unused]] const int32_t* gathered_rows,
                                          const Work& work) {
        if constexpr (is_plain_variant<Config>) {
            return RowCopy<typename Gemm::TileA, threads, IdentityRows>(a, {}, work.row, work.first_k_tile);
        } else {
            // Kept, or the tile's count of rows would hold a register until the epilogue.
            return RowCopy<typename Gemm::TileA, threads, OptionallyGatheredRows>(
                a, {gathered_rows}, arch::kept(work.row), work.first_k_tile);
        }
    }

    static TILECAST_DEVICE auto copy_of_b(const GemmOperand& b, const Work& work) {
        if constexpr (preshuffled) {
            constexpr int panel_rows = PreshuffledFormat{Config::lane_order}.panel_rows();
            Matrix panels = b;
            panels.rows /= panel_rows;
            panels.row_stride *= panel_rows;
            panels.columns *= panel_rows;
            return RowCopy<typename Gemm::TileB, threads, IdentityRows>(panels, {}, work.column / panel_rows,
                                                                        work.first_k_tile);
        } else {
            return RowCopy<typename Gemm::TileB, threads, GateUpRows>(
                b, is_plain_variant<Config> ? GateUpRows{0} : b.row_map(), work.column, work.first_k_tile);
        }
    }
};

template <class Config, class Pipeline>
class StreamKernel {
    using Gemm = StreamGemm<Config>;
    using C = typename Config::C;
    static constexpr Shape tile = Config::block_tile;
    static constexpr bool plain = is_plain_variant<Config>;
    /// Of a row of accumulators. One vector of padding spreads a warp's stores over the banks.
    static constexpr int row_bytes = tile.n * accumulator_bytes + vector_bytes;

public:
    using Arguments = GemmArguments;
    static constexpr int threads = block_threads<Config>;
    static constexpr int shared_bytes = larger(Pipeline::shared_bytes, Config::warps.k* tile.m* row_bytes);
    static constexpr int resident = streaming_resident_blocks(threads, shared_bytes);

    static TILECAST_DEVICE void run(const Arguments& arguments) {
        if constexpr (has_plain_variant<Config>) {
            if (arguments.is_plain)
                return StreamKernel<PlainVariant<Config>, PlainOf<Pipeline>>::run(arguments);
        }
        const unsigned shared = arch::allocate_shared<shared_bytes>();
        TileSchedule<tile, Shape{1, 1, 1}, !plain, plain, ScannedGroup<4>> schedule(arch::block_id(), 0);
        if (!schedule.start(arguments)) return;
        while (true) {
            const Work work = schedule.work(arguments);
            Gemm gemm(warp_id());
            const GemmOperand a = arguments.a.of_batch(work.batch, work.end_row),
                              b = arguments.b.of_batch(work.batch, arguments.b_rows);
            if (plain || arguments.is_regular) {
                Pipeline::template run<true>(gemm, a, b, work, arguments, shared);
            } else {
                Pipeline::template run<false>(gemm, a, b, work, arguments, shared);
            }
            store(gemm, arguments, work, shared);
            const bool is_persistent =
                static_cast<unsigned>(arguments.tiling.clusters) < arguments.order.works;
            if (!is_persistent || !schedule.advance(arguments)) break;
            arch::barrier();  // the accumulators are read
        }
    }

private:
    /// Adds the warps' accumulators in the order of K.
    static TILECAST_DEVICE void store(const Gemm& gemm, const Arguments& arguments, const Work& work,
                                      unsigned shared) {
        const float factor = common_factor<Config>(arguments.fusion, work.batch);
        const Destination<Config, true> destination(arguments, work, factor);
        const auto at = [&](int k_warp, int row, int column) {
            return shared + (k_warp * tile.m + row) * row_bytes + column * accumulator_bytes;
        };
        arch::barrier();  // the last K tile is read
        TILECAST_UNROLL
        for (int index = 0; index < Gemm::lane_values; ++index) {
            constexpr int values = Config::Instruction::values;
            const int i = index / values / Gemm::across, j = index / values % Gemm::across,
                      value = index % values;
            arch::store_shared(
                at(gemm.k_warp, gemm.column(lane_id(), j, value), gemm.row(lane_id(), i, value)),
                gemm.sums(i, j)[value]);
        }
        arch::barrier();  // the accumulators are written

        using Run = Floats<vector_accumulators>;
        constexpr unsigned runs_across = tile.n / vector_accumulators;
        const unsigned runs = smaller(tile.m, work.end_row - work.row) * runs_across;
        TILECAST_NO_UNROLL
        for (unsigned run = arch::thread_id(); run < runs; run += threads) {
            const int row = run / runs_across, column = run % runs_across * vector_accumulators;
            Run totals = arch::load_shared<Run>(at(0, row, column));
            TILECAST_UNROLL
            for (int k_warp = 1; k_warp < Config::warps.k; ++k_warp)
                add_to(totals, arch::load_shared<Run>(at(k_warp, row, column)));
            if constexpr (plain) {
                store_aligned_run<C>(arguments.c, work.row + row, work.column + column,
                                     times<C>(arguments.fusion, factor, totals));
            } else if (destination.is_fused()) {
                destination.store_fused(work.row + row, work.column + column, totals);
            } else {
                destination.store_unfused(work.row + row, work.column + column, totals);
            }
        }
    }
};

}  // namespace tilecast
