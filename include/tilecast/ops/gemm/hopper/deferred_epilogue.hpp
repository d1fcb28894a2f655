// The warpgroups' epilogue. It rounds a tile's accumulators at once, and their stores overlap the next tile's
// MMAs.
#pragma once

#include <tilecast/core/unrolled.hpp>
#include <tilecast/core/work.hpp>
#include <tilecast/ops/gemm/hopper/broadcast.hpp>
#include <tilecast/ops/gemm/hopper/fused_store.hpp>
#include <tilecast/ops/gemm/hopper/output_piece.hpp>

namespace tilecast {

template <class Config>
class DeferredEpilogue {
    using Gemm = HopperGemm<Config>;
    using Piece = OutputPiece<Config>;
    using Patch = typename Piece::Patch;
    using Accumulator = typename Gemm::Accumulator;
    using Broadcast = BroadcastTable<Config>;
    using Fused = WarpgroupFusedStore<Config>;
    using C = typename Config::C;
    static_assert(sizeof(C) == 2 && Fused::Patch::bytes <= Patch::bytes);
    static constexpr int pieces = Piece::count, longest_interval = 4;

    // Where a rounded tile waits. The next main loop stores it a piece at a time, since a burst would hold
    // up the warp and the loads. With room in neither place, it is stored in full before the next begins.
    static constexpr bool in_shared = pieces == 1 || requires { requires Config::buffers_c; };
    static constexpr bool in_registers =
        !in_shared && Gemm::registers + pieces * Piece::lane_words <= Gemm::register_budget;
    /// With block scales the main loop has no time to spare, so TMA gets all of a tile's pieces at once.
    static constexpr bool defers = in_registers || (in_shared && pieces > 1 && !has_block_scales<Config>);
    /// A block's last tile can wait in the ring of stages.
    static constexpr bool ends_in_ring =
        !in_shared && !Gemm::is_crowded &&
        Gemm::threads / arch::wave_size * pieces * Patch::bytes <= Config::stages * Gemm::OperandStage::bytes;
    /// Whether a residual is loaded while its tile is multiplied.
    static constexpr bool loads_ahead = in_registers || pieces == 1;

    static constexpr int warp_bytes = (in_shared ? pieces : 1) * Patch::bytes;
    static constexpr int patches_bytes = Gemm::threads / arch::wave_size * warp_bytes;

public:
    static constexpr int shared_bytes = patches_bytes + Broadcast::shared_bytes;

    TILECAST_DEVICE DeferredEpilogue(const TmaGemmArguments& arguments, unsigned shared)
        : arguments_(arguments.gemm),
          c_map_(arguments.c),
          patches_(shared + warp_id() * warp_bytes),
          broadcast_(shared + patches_bytes) {
        // The first tile has no stores before its residual's steps. Those start once the ring is flowing.
        if (in_registers && TILECAST_RARELY(adds_residual()) &&
            arguments_.tiling.parts * arguments_.tiling.cluster_split == 1)
            due_ = interval_;
    }

    static TILECAST_DEVICE void init_barriers(unsigned shared) {
        Broadcast(shared + patches_bytes).init_barriers();
    }

    /// Whether the spare warps should bring the residual to the L2 cache. A long main loop fetches it in
    /// time.
    static TILECAST_DEVICE bool prefetches_residual(const GemmArguments& arguments) {
        return !in_registers || arguments.fusion.level == FusionLevel::all ||
               arguments.tiling.cluster_split > 1 ||
               arguments.tiling.split_k_tiles < longest_interval * pieces;
    }

    /// For each thread of the spare warps, ahead of each tile that store() will get.
    TILECAST_DEVICE void prepare(const Work& work, int thread) {
        if (Broadcast::serves(arguments_.fusion)) broadcast_.fill(arguments_, work, thread);
    }

    /// Before the main loop of each `work`.
    TILECAST_DEVICE void begin(const Gemm& gemm, const Work& work) {
        if (pieces == 1 && TILECAST_RARELY(adds_residual()))
            residual_piece(gemm, work, 0).load_vectors(arch::fresh_lane_id(), words_[0]);
    }

    /// For each of its K tiles.
    TILECAST_DEVICE void store_due_piece(const Gemm& gemm, const Work& work, int k_tile) {
        if (!defers || !TILECAST_RARELY(k_tile == due_)) return;
        take_step(gemm, work);
        due_ = next_ < steps() ? due_ + interval_ : never;
    }

    /// `factor` is the common_factor(). With the block's last tile, it gets the `ring` of stages to use.
    TILECAST_DEVICE void store(Gemm& gemm, const Work& work, float factor, bool is_last, unsigned ring) {
        if constexpr (defers) {
            TILECAST_NO_UNROLL
            while (next_ < steps()) take_step(gemm, work);  // a short main loop leaves some
        }
        if (TILECAST_RARELY(needs_fused_output<Config>(arguments_.fusion, FusionLevel::scalar))) {
            if (fuse(gemm, work, factor)) return forget_words();
        } else if (has_only_a_factor()) {
            map_to_fp32(gemm, [&](Accumulator sum) { return static_cast<float>(sum) * factor; });
        } else if constexpr (same_type<Accumulator, int32>) {
            map_to_fp32(gemm, [](Accumulator sum) { return before_rounding(sum); });
        }
        tile_ = corner_of(work);
        if constexpr (in_shared) {
            await_patches();
            store_through(patches_, gemm, work, defers && !is_last);
        } else if (ends_in_ring && is_last) {
            arch::partial_barrier<Gemm::threads>();  // the ring is read
            store_through(ring + warp_id() * pieces * Patch::bytes, gemm, work, false);
        } else {
            store_from_registers(gemm, work, in_registers && (ends_in_ring || !is_last));
        }
        if (is_last) arch::wait_for_tma_stores();
    }

private:
    static constexpr int never = -1;
    static constexpr bool takes_residual_or_gate =
        !is_plain_variant<Config> && Broadcast::highest == FusionLevel::residual_or_gated;

    static TILECAST_DEVICE TileCorner corner_of(const Work& work) {
        return {work.batch, work.row, work.column, work.end_row};
    }

    /// 8-bit inputs usually have one.
    TILECAST_DEVICE bool has_only_a_factor() const {
        const bool has = arguments_.fusion.level == FusionLevel::scalar;
        return sizeof(typename Config::A) == 1 ? has : TILECAST_RARELY(has);
    }
    TILECAST_DEVICE bool has_residual_or_gate() const {
        return takes_residual_or_gate && same_type<FunctorOf<Config>, NoFunctor> &&
               arguments_.fusion.level == FusionLevel::residual_or_gated;
    }
    TILECAST_DEVICE bool adds_residual() const {
        return has_residual_or_gate() && arguments_.fusion.residual.data != nullptr;
    }
    TILECAST_DEVICE bool is_gated() const {
        return !Config::column_major_c && has_residual_or_gate() && !adds_residual();
    }

    /// Either stores the tile and returns true, or leaves each accumulator as the bits of the fp32 that C
    /// gets.
    TILECAST_DEVICE bool fuse(Gemm& gemm, const Work& work, float factor) {
        const Fusion& fusion = arguments_.fusion;
        await_patches();
        if (needs_fused_output<Config>(fusion, Broadcast::highest)) {
            Fused(gemm, arguments_, work, {patches_}).store_all(factor);
            return true;
        }
        if (fusion.has_broadcast) {
            broadcast_.apply(gemm, fusion.activation);
        } else if (same_type<Accumulator, int32> || factor != 1) {
            map_to_fp32(gemm, [&](Accumulator sum) { return static_cast<float>(sum) * factor; });
        }
        if (adds_residual()) add_residual(gemm, work);
        if (!is_gated()) return false;
        if (is_gate_in_registers(Activation::swiglu_oai, same_type<typename Config::B, mxfp4x2>) &&
            fusion.activation == Activation::swiglu_oai) {
            apply_gate(gemm, [](float gate, float up) { return swiglu_oai(gate, up); });
        } else {
            apply_gate(gemm, [](float gate, float up) { return silu(gate) * up; });
        }
        return false;
    }

    TILECAST_DEVICE void add_residual(Gemm& gemm, const Work& work) {
        constexpr int ahead = loads_ahead ? pieces : smaller(pieces, Gemm::lane_values > 128 ? 1 : 2);
        // In these kernels the additions would sink below the next piece's loads, and their terms would
        // spill. The others spill if the sums are kept in place.
        constexpr bool keeps_sums = is_packed<typename Config::B> && same_type<typename Config::A, fp16>;
        const int lane = arch::fresh_lane_id();
        const auto load = [&](int index) {
            if (!loads_ahead && index < pieces)
                residual_piece(gemm, work, index).load_vectors(lane, words_[index]);
        };
        for_each_known<ahead>(load);
        for_each_known<pieces>([&](int index) {
            auto& pairs = words_[index];
            if constexpr (!in_registers) {
                Piece::write_vectors(Patch{patches_}, lane, words_[index]);
                arch::wave_barrier();  // the patch is written
                Piece::read_pairs(Patch{patches_}, lane, index, pairs);
                arch::wave_barrier();  // the patch is read
            }
            Piece::for_each_pair(index, [&](int word, int i, int value) {
                TILECAST_UNROLL
                for (int half = 0; half < 2; ++half) {
                    Accumulator& sum = gemm.sums(i, 0)[value + half];
                    const auto total =
                        bit_cast<unsigned>(bit_cast<float>(sum) + arch::unpack<C>(pairs[word], half != 0));
                    sum = bit_cast<Accumulator>(keeps_sums ? arch::kept(total) : total);
                }
            });
            load(index + ahead);
        });
    }

    TILECAST_DEVICE Piece residual_piece(const Gemm& gemm, const Work& work, int index) const {
        return {gemm, arguments_.fusion.residual, corner_of(work), index, false};
    }

    TILECAST_DEVICE void defer(const Work& work) {
        next_ = 0;
        // Warpgroups take turns, so that one keeps the matrix unit busy while the other stores.
        interval_ = larger(1, smaller(work.k_tiles / steps(), longest_interval));
        due_ = warp_id() / arch::warpgroup_warps * interval_ / Gemm::warpgroups + (interval_ > 2 ? 1 : 0);
    }

    TILECAST_DEVICE void round_piece(const Gemm& gemm, int index) {
        Piece::for_each_pair(index, [&](int word, int i, int value) {
            words_[index][word] = arch::pack<C>(bit_cast<float>(gemm.sums(i, 0)[value]),
                                                bit_cast<float>(gemm.sums(i, 0)[value + 1]));
        });
    }

    /// The compiler cannot see that they are all stored, and would keep their registers.
    TILECAST_DEVICE void forget_words() {
        TILECAST_UNROLL
        for (int at = 0; at < pieces * Piece::lane_words; ++at)
            words_[at / Piece::lane_words][at % Piece::lane_words] = 0;
    }

    static TILECAST_DEVICE void await_patches() {
        arch::wait_for_tma_stores();
        arch::wave_barrier();
    }
    static TILECAST_DEVICE void publish_patches() {
        Gemm::Instruction::fence_stores();
        arch::wave_barrier();
    }

    TILECAST_DEVICE Piece piece_of_c(const Gemm& gemm, int index) const {
        return {gemm, arguments_.c, tile_, index, is_gated()};
    }
    TILECAST_DEVICE bool suits_tma(const Piece& piece) const {
        const bool has_map = arguments_.has_c_map, fills_box = piece.fills_box();
        return has_map && fills_box;
    }

    TILECAST_DEVICE void send(const Piece& piece, Patch patch) const {
        if (piece.is_empty()) return;
        if (!suits_tma(piece)) return piece.store_by_lanes(patch);
        if (arch::elect_one()) piece.store_by_tma(patch, c_map_);
    }

    /// With a patch for each piece, from `patches` on. Only the pieces that TMA stores are left for `later`.
    TILECAST_DEVICE void store_through(unsigned patches, const Gemm& gemm, const Work& work, bool later) {
        const int lane = arch::fresh_lane_id();
        for_each_known<pieces>([&](int index) {
            round_piece(gemm, index);
            Piece::write_pairs({patches + index * Patch::bytes}, lane, index, words_[index]);
        });
        const bool is_all_for_tma = suits_tma(piece_of_c(gemm, pieces - 1));
        publish_patches();
        // The ring holds the largest tiles, and those take longer if their stores all start together.
        if (in_shared && !later && is_all_for_tma) {
            if (!arch::elect_one()) return;
            return for_each_known<pieces>([&](int index) {
                piece_of_c(gemm, index).store_by_tma({patches + index * Patch::bytes}, c_map_);
            });
        }
        TILECAST_NO_UNROLL
        for (int index = 0; index < pieces; ++index) {
            const Piece piece = piece_of_c(gemm, index);
            if (!later || !suits_tma(piece)) send(piece, {patches + index * Patch::bytes});
        }
        if (later) defer(work);
    }

    TILECAST_DEVICE void store_from_registers(const Gemm& gemm, const Work& work, bool later) {
        if (in_registers) for_each_known<pieces>([&](int index) { round_piece(gemm, index); });
        if (later) return defer(work);
        TILECAST_NO_UNROLL
        for (next_ = 0; next_ < pieces; ++next_) store_piece(gemm);
    }

    /// Where the next piece follows at once, ordinary stores free the patch sooner than TMA.
    TILECAST_DEVICE void store_piece(const Gemm& gemm) {
        const int lane = arch::fresh_lane_id();
        await_patches();
        with_known<pieces>(next_, [&]<int Index>() {
            if (!in_registers) round_piece(gemm, Index);
            Piece::write_pairs({patches_}, lane, Index, words_[Index]);
        });
        publish_patches();
        const Piece piece = piece_of_c(gemm, next_);
        in_registers || next_ == pieces - 1 ? send(piece, {patches_}) : piece.store_by_lanes({patches_});
    }

    /// A main loop first stores each piece of the tile before. Then the registers that they free get the
    /// residual.
    TILECAST_DEVICE int steps() const { return in_registers && adds_residual() ? 2 * pieces + 1 : pieces; }

    TILECAST_DEVICE void take_step(const Gemm& gemm, const Work& work) {
        if constexpr (in_shared) {
            const Piece piece = piece_of_c(gemm, next_);
            if (suits_tma(piece) && arch::elect_one())
                piece.store_by_tma({patches_ + next_ * Patch::bytes}, c_map_);
        } else if (takes_residual_or_gate && TILECAST_RARELY(next_ >= pieces)) {
            fetch_residual(gemm, work, next_ - pieces);
        } else {
            store_piece(gemm);
        }
        ++next_;
    }

    /// Reads any piece before `index` from the patch, and starts to copy that one there. An ordinary load
    /// would share its scoreboard with the main loop's wait for a stage, and so hold that up.
    TILECAST_DEVICE void fetch_residual(const Gemm& gemm, const Work& work, int index) {
        const int lane = arch::fresh_lane_id();
        arch::wait_for_copies<0, 0>();
        await_patches();
        with_known<pieces>(index - 1,
                           [&]<int Index>() { Piece::read_pairs({patches_}, lane, Index, words_[Index]); });
        arch::wave_barrier();  // the patch is read
        if (index < pieces) residual_piece(gemm, work, index).start_copy({patches_}, lane);
    }

    const GemmArguments& arguments_;
    const TensorMap& c_map_;
    unsigned patches_;
    Broadcast broadcast_;
    typename Piece::LaneWords words_[pieces] = {};
    TileCorner tile_{};  ///< whose pieces are being stored
    int next_ = pieces;
    int due_ = never, interval_ = longest_interval - 1;  ///< in K tiles
};

}  // namespace tilecast
