// The cost model's terms for NVIDIA's targets.
#include <algorithm>
#include <cmath>
#include <string_view>

#include "ops/gemm/select/cost.hpp"
#include "ops/gemm/select/cost_terms.hpp"

namespace tilecast::TILECAST_BACKEND {
namespace {

// Not fitted: they only have to put the pipelines in order.
constexpr double vector_loads_slowdown = 1.7;
constexpr double register_read_per_line = 0.68;  ///< nanoseconds from shared memory: about a cycle
constexpr double unpipelined_slowdown = 1.15;
constexpr double preshuffled_without_tma_slowdown = 1.25;

/// The nanoseconds for which a gathered line of A keeps wgmma from shared memory. Measured, as the fit has no
/// layers.
constexpr double gather_per_line = 0.9;
/// In place of `grouped_reread`. A gather's time follows a tile's rows, so the tiles that share a B drift
/// apart.
constexpr double gathered_reread = 0.6;

/// Larger tiles of two warpgroups have no registers to spare.
constexpr int most_deferred = 192 * 128;

/// A line costs more if it straddles two of the cache's.
double line_weight(const Operand& operand, const NvidiaConstants& constants) {
    if (operand.stride % line_bytes == 0) return 1;
    return 1 + constants.straddling_weight * (operand.stride % (line_bytes / 2) == 0 ? 0.5 : 1);
}

/// Blocks run in waves, one to a compute unit. A K tile takes as long as the slowest of the matrix
/// unit, the unit's fetches, their latency, the cache and memory.
class NvidiaEstimate : CostTerms {
public:
    NvidiaEstimate(const GemmDesc& desc, const Device& device, const Plan& plan,
                   const NvidiaConstants& constants)
        : CostTerms(desc, device, plan), c_(constants) {}

    double microseconds() const {
        return with_loops([&](double active) { return loop(active); });
    }

    /// No more than microseconds(), and quicker to compute: only the MMAs and memory limit the main loop.
    double roofline_microseconds() const {
        // A fit may put any of with_register_work()'s slowdowns below 1.
        const double least = has_plain_operands()
                                 ? 1
                                 : std::min({1.0, c_.widened_slowdown, c_.preshuffled_slowdown,
                                             c_.promoted_slowdown, c_.scaled_slowdown});
        return with_loops(
            [&](double active) { return std::max(k_tiles_ * matrix() * least, memory(active)); });
    }

private:
    /// `loop_time` gives the main loop's time in a wave of so many blocks.
    template <class LoopTime>
    double with_loops(const LoopTime& loop_time) const {
        const auto wave = [&](double active) { return loop_time(active) + tile_us_ + scattered_store(); };
        double time = once_us_;
        if (full_waves_ > 0) time += full_waves_ * wave(room_);
        if (const double rest = blocks_ - full_waves_ * room_; rest > 0) time += wave(rest);
        const bool lacks_tma = desc_.has_preshuffled_b() && instance_.loads != Loads::tma;
        return lacks_tma ? time * preshuffled_without_tma_slowdown : time;
    }

    double loop(double active) const {
        const double on_chip = k_tiles_ * k_tile(active), off_chip = memory(active);
        const double close = std::min(on_chip, off_chip) / std::max(on_chip, off_chip);
        return std::max(on_chip, off_chip) * (1 + close * close * close * c_.interference);
    }

    double k_tile(double active) const {
        const double rows = is_grouped_ ? std::lerp(present_rows(), rows_, c_.absent_row_weight) : rows_;
        const double lines_a =
            rows * depth_ * line_weight(desc_.a, c_) / (gathers_ ? 1 : instance_.cluster.n);
        const double lines_b = columns_ * depth_ * b_share_ * line_weight(desc_.b, c_) / instance_.cluster.m;
        const double shared = is_grouped_ ? c_.grouped_line_weight : c_.shared_line_weight;
        const double distinct =
            lines_a * (pair_shares_a_ ? shared : 1) + lines_b * (pair_shares_b_ ? shared : 1);
        const bool paired = clustered_ || 2 * active > device_.units;
        const double alone = (lines_a + lines_b) * c_.fetch_per_line;
        const double in_pair = paired ? distinct * c_.paired_fetch_per_line : 0;
        const double multicast = multicasts_ ? depth_ * c_.multicast_per_panel : 0;
        const double fetch = std::max(alone, in_pair) * nanosecond + multicast;
        const double cache = active * distinct * c_.cache_per_line * nanosecond;

        const double latency = c_.latency + (multicasts_ ? c_.multicast_latency : 0);
        return overlapped(mmas(), fetch,
                          latency / (std::max(0.5, instance_.stages - c_.busy_stages) * together_), cache) +
               cache * c_.cache_interference;
    }

    /// Of a wave's share of the traffic. A line that several pairs of units read also crosses the cache's two
    /// halves, and so weighs more.
    double memory(double active) const {
        const auto weighted = [&](double rows, double depth, double readers) {
            return rows * (c_.memory_slowdown + c_.shallow_read_slowdown / depth +
                           c_.few_stages_slowdown / instance_.stages +
                           c_.spread_read_slowdown * (1 - 1 / std::max(1.0, readers)));
        };
        const double rereads =
            is_grouped_ ? std::min(tiles_m_ - 1, 1.0) * (gathers_ ? gathered_reread : c_.grouped_reread) : 0;
        const double rows =
            weighted(m_ * plan_.products, depth_, plan_.tiling.tiles_n / (pair_shares_a_ ? 2.0 : 1.0)) +
            weighted(n_ * b_share_ * b_copies_ * (1 + rereads) * (has_nibbles_ ? c_.widened_read_weight : 1),
                     depth_ * b_share_, tiles_m_ / (pair_shares_b_ ? 2.0 : 1.0));
        return (rows * desc_.k / blocks_ + accumulators_ * c_.write_weight) * active * element_bytes_ /
               bandwidth_;
    }

    double matrix() const {
        return 2.0 * multiplied_rows() * tile_.n * tile_.k / flops_per_us_ * c_.matrix_slowdown;
    }

    /// On average. With a 4-bit B, a wide tile takes a narrower wgmma for fewer rows, in steps of a quarter.
    /// With 8-bit floats, a warpgroup that has none of a group's rows is idle.
    double multiplied_rows() const {
        constexpr int widest_fixed = 64;
        if (instance_.loads == Loads::tma && promotes() && is_grouped_ && instance_.warps.m > 1) {
            const double step = 1.0 * tile_.m / instance_.warps.m;
            return std::min<double>(tile_.m, step * tiles_in_group(m_ / b_copies_, step) / tiles_m_);
        }
        if (instance_.loads != Loads::tma || !has_nibbles_ || tile_.m <= widest_fixed) return tile_.m;
        const double step = std::max(widest_fixed / 2, tile_.m / 4),
                     rows = m_ / (is_grouped_ ? b_copies_ : 1);
        return std::min<double>(
            tile_.m,
            (is_grouped_ ? rows + step * c_.grouped_excess_steps : step * std::ceil(rows / step)) / tiles_m_);
    }

    double mmas() const {
        if (instance_.loads != Loads::tma) return mmas_from_registers();
        const Shape unit = instance_.warp_tile;
        // wgmma reads both operands for each instruction.
        const double read = multiplied_rows() * tile_.n / (unit.m * unit.n) * (unit.m + unit.n);
        return with_register_work(
                   overlapped(matrix(), depth_ * read * c_.operand_read_per_line * nanosecond)) +
               gathered_lines() * gather_per_line * nanosecond;
    }

    /// A warp reads its share of the tile once. Those reads count in full, so that large shares come first.
    double mmas_from_registers() const {
        const double lines = depth_ * (tile_.m * instance_.warps.n + tile_.n * instance_.warps.m);
        const double time = matrix() + lines * register_read_per_line * nanosecond;
        if (instance_.loads == Loads::elements) return time + element_loads();
        return (time + matrix() * (vector_loads_slowdown - 1)) *
               (std::string_view(instance_.pipeline) == "basic" ? unpipelined_slowdown : 1);
    }

    double present_rows() const { return std::min<double>(tile_.m, m_ / b_copies_ / tiles_m_); }
    double gathered_lines() const { return gathers_ ? present_rows() * depth_ : 0; }

    /// Between its wgmmas, a warpgroup may widen B, move A or promote its accumulators. The others on its
    /// unit fill the gaps, as far as there are any.
    double with_register_work(double wgmmas) const {
        const double warpgroups = instance_.warps.m * instance_.warps.n * together_;
        if (has_nibbles_) {
            const double groups = instance_.scale_depth != 0 ? c_.group_depth / instance_.scale_depth : 0;
            const double per_line = has_floats_ ? c_.widen_float4_per_line : c_.widen_per_line * (1 + groups);
            const double widen = tile_.n * depth_ * per_line * nanosecond;
            const double in_turn =
                (wgmmas + widen) * c_.widen_latency / warpgroups + c_.widen_per_k_tile / together_;
            const double exposed = widen * (c_.widen_exposed + c_.widen_exposed_alone / warpgroups) +
                                   (tile_.m * tile_.n > most_deferred ? c_.widened_k_tile : 0);
            return overlapped(wgmmas * c_.widened_slowdown + exposed, widen, in_turn);
        }
        if (desc_.has_preshuffled_b())
            return overlapped(wgmmas * c_.preshuffled_slowdown,
                              wgmmas / warpgroups + c_.preshuffled_per_k_tile / together_);
        if (!promotes()) return wgmmas;
        const double promote = tile_.m * tile_.n * depth_ * c_.promote_per_sum * nanosecond;
        const double rounds = depth_ * tile_.m * tile_.n / (instance_.warp_tile.m * instance_.warp_tile.n);
        const double in_turn = (wgmmas + promote + rounds * c_.promote_per_round) / warpgroups;
        if (holds_one_round()) {
            // A warpgroup without rows fills no gap.
            const double among_busy = in_turn * tile_.m / multiplied_rows();
            return overlapped(wgmmas * c_.scaled_slowdown, among_busy) +
                   tile_.m * c_.scale_per_row * nanosecond;
        }
        return overlapped(wgmmas * c_.promoted_slowdown, in_turn + c_.promote_per_k_tile / together_);
    }

    /// The largest block-scaled tiles, whose loop is unrolled: ops/gemm/hopper/promoting_gemm.hpp.
    bool holds_one_round() const {
        return instance_.loads == Loads::tma && promotes() && instance_.scale_depth != 0 &&
               tile_.m * tile_.n >= most_deferred;
    }

    /// Whether shared memory has room for a tile of C beside the stages.
    bool buffers_c() const {
        const double stages = instance_.stages * (tile_.m + tile_.n) * tile_.k * element_bytes_;
        return instance_.shared_bytes - stages >= 2 * tile_.m * tile_.n;
    }

    bool promotes() const {
        return element_bytes_ == 1 && (desc_.a_dtype != TILECAST_INT8 || instance_.scale_depth != 0);
    }

    bool has_plain_operands() const {
        return desc_.b_dtype == desc_.a_dtype && element_bytes_ > 1 && !desc_.has_preshuffled_b();
    }

    /// Of one tile of C.
    double store() const {
        if (plan_.split_k() > 1) return 0;
        return accumulators_ * c_.store_per_sum * nanosecond *
               (desc_.aligned_c ? 1 : unaligned_store_slowdown);
    }

    /// Tiles whose first operand or second set of accumulators takes the registers overlap less of their
    /// stores.
    double unhidden_store() const {
        if (has_plain_operands()) return 0;
        if (holds_one_round()) {
            // A third warpgroup keeps the tensor cores busy while the others store.
            const double per_sum = (buffers_c() ? c_.buffered_per_sum : c_.unbuffered_per_sum) /
                                   std::max(1, instance_.warps.m * instance_.warps.n - 1);
            return c_.crowded_tile + accumulators_ * per_sum * nanosecond;
        }
        const double per_sum =
            c_.crowded_tile_per_sum + (tile_.m * tile_.n > most_deferred ? c_.undeferred_per_sum : 0);
        return c_.crowded_tile + accumulators_ * per_sum * nanosecond;
    }

    /// More, for each tile of a C that lies in the other order than the instance is made for.
    double scattered_store() const {
        return scatters() ? accumulators_ * c_.store_per_sum * nanosecond * scattered_store_slowdown : 0;
    }

    double launch() const {
        const bool crowded = 2 * blocks_ > room_ * resident_;
        return c_.launch + (clustered_ ? c_.cluster_launch : 0) + (crowded ? c_.crowded_launch : 0) +
               (rows_ + columns_) * depth_ * c_.fill_per_line * nanosecond + store() + longer_start() +
               (is_grouped_ ? c_.grouped_launch : 0);
    }

    /// What B's format adds: more code to fetch, and work on the first K tile that nothing hides.
    double longer_start() const {
        if (has_nibbles_) return c_.widened_launch + tile_.n * depth_ * c_.first_widen_per_line * nanosecond;
        if (desc_.has_preshuffled_b()) return c_.preshuffled_launch;
        return instance_.scale_depth != 0 ? c_.scaled_launch : 0;
    }

    double exchange() const {
        if (plan_.tiling.parts > 1) return accumulators_ * c_.partial_per_sum * nanosecond;
        const int splits = plan_.tiling.cluster_split;
        if (splits == 1) return 0;
        return c_.exchange + splits * c_.exchange_per_piece +
               accumulators_ * c_.exchange_per_sum * nanosecond;
    }

    const NvidiaConstants& c_;

    const bool gathers_ = desc_.gathers_from != 0 && !plan_.repacks_a;
    /// The blocks in a full wave.
    const double room_ = device_.clusters[plan_.cluster_blocks()] * plan_.cluster_blocks();
    const double together_ = std::min<double>(resident_, std::ceil(blocks_ / room_));  ///< on one unit
    const bool clustered_ = plan_.cluster_blocks() > 1;
    // Units come in pairs that share a path to the cache, which serves a line to both at once. Single blocks
    // spread over the pairs first, and neighbours lie one above the other unless there is one row of tiles.
    const bool pair_shares_b_ = !clustered_ && tiles_m_ > 1;
    const bool pair_shares_a_ = !clustered_ && !pair_shares_b_ && plan_.tiling.tiles_n > 1;
    const bool multicasts_ = instance_.cluster.m * instance_.cluster.n > 1;
    const double full_waves_ = std::floor(blocks_ / room_);
    // What a plan takes beside its main loops: once, and in each wave.
    const double once_us_ = launch() + repacking() + reduction(c_.reduce, c_.partial_weight);
    const double tile_us_ = (c_.tile + accumulators_ * c_.tile_per_sum * nanosecond + exchange() +
                             unhidden_store() + (is_grouped_ ? c_.grouped_tile : 0)) /
                            together_;
};

}  // namespace

double estimate_if_below(double limit_us, const GemmDesc& desc, const Device& device, const Plan& plan,
                         const NvidiaConstants& constants) {
    if (streams(*plan.instance)) return estimate_streaming(desc, device, plan, constants);
    const NvidiaEstimate estimate(desc, device, plan, constants);
    return estimate.roofline_microseconds() < limit_us ? estimate.microseconds() : limit_us;
}

}  // namespace tilecast::TILECAST_BACKEND
