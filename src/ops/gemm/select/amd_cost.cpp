// The cost model's terms for AMD's targets.
#include <algorithm>
#include <cmath>
#include <string_view>

#include "ops/gemm/select/cost.hpp"
#include "ops/gemm/select/cost_terms.hpp"

namespace tilecast::TILECAST_BACKEND {
namespace {

// The constants in this file are not fitted, since another library's times say nothing of them.

/// AMD's tuning guide for the MI300X says that 16x16 MFMAs typically outperform 32x32, even in large tiles.
/// It gives no figure.
constexpr double wide_mma_slowdown = 1.1;

constexpr int simds = 4;  ///< of a compute unit, which together issue one vector instruction a clock
constexpr double wave_lanes = 64;
constexpr double lds_write_bytes = 128;  ///< in a clock

// Vector instructions for each KiB of an int4 B, counted in gfx942's machine code. They stand for the 4-bit
// floats too.
constexpr double widen_unscaled = 60, widen_fp16_groups = 81, widen_bf16_groups = 107;
constexpr double widen_through_lds = 66;  ///< more, where B is widened before it is stored to LDS

/// Of an epilogue with masks and branches, against PlainStore.
constexpr double general_store_slowdown = 3;
constexpr int least_plain_store = 128 * 128;  ///< accumulators

/// A tile for decoding loads B non-temporally, so each further row of tiles finds it no nearer than in the
/// Infinity Cache. That has about three times the bandwidth of memory.
constexpr int most_decoding_rows = 32;
constexpr double reread_weight = 0.3;

struct Chip {
    double clocks_per_us;
    double clock_share;  ///< of the clock that the target's figures are for
    double load_slowdown;
    double lds_read_bytes;  ///< in a clock
};

/// Targets without times of their own are taken to fall as far short of their data sheets as an MI300X.
Chip chip_of(const TargetRow& target, const Device& device, const AmdConstants& constants) {
    constexpr int mi308x_units = 80;
    const std::string_view name = target.name;
    if (name == "gfx950") return {2400, 1, constants.mi355x_load_slowdown, 256};
    if (name == "gfx942" && device.units == mi308x_units)
        return {2100, constants.mi308x_clock, constants.mi308x_load_slowdown, 128};
    return {2100, 1, constants.mi300x_load_slowdown, 128};
}

/// Blocks run in waves, with as many on a compute unit as fit. They share its matrix cores, its LDS, its
/// vector ALUs and its path to the cache, and hide each other's waits.
class AmdEstimate : CostTerms {
public:
    AmdEstimate(const GemmDesc& desc, const Device& device, const Plan& plan, const AmdConstants& constants)
        : CostTerms(desc, device, plan), c_(constants) {}

    double microseconds() const {
        const double room = 1.0 * device_.units * resident_, full_waves = std::floor(blocks_ / room);
        double time = once_us_;
        if (full_waves > 0) time += full_waves * wave(room);
        if (const double rest = blocks_ - full_waves * room; rest > 0) time += wave(rest);
        return time;
    }

    /// No more than microseconds(), and quicker to compute: only the MMAs and memory take time.
    double roofline_microseconds() const {
        return once_us_ + blocks_ * std::max(k_tiles_ * matrix_us_ / device_.units, memory_us_);
    }

private:
    double wave(double active) const {
        const double together = std::ceil(active / device_.units);  // on the busiest unit
        const double busy = active / (together * device_.units);
        const double epilogue = store();
        // All of a unit's epilogues but the last run beside other blocks' loops.
        return overlapped(k_tiles_ * k_tile(together, busy), active * memory_us_, (together - 1) * epilogue) +
               epilogue;
    }

    /// The time in which each of a unit's blocks advances by one K tile.
    double k_tile(double together, double busy) const {
        const double lds = lds_clocks() * clock_us_, vector = vector_clocks() * clock_us_;
        const double fetch =
            instance_.loads == Loads::elements ? element_loads() : lines() * c_.line_clocks * clock_us_;
        // Work that overlaps still draws power, so a tile that moves fewer bytes for each MMA runs faster.
        const double throttled = chip_.load_slowdown * busy * (matrix_us_ + lds + vector + fetch);
        const double shared = overlapped(matrix_us_, lds, vector, fetch);

        // `memory` and `basic` store, read and multiply in turn. A SIMD with no wave does no work.
        const bool takes_turns = pipeline_ == "memory" || pipeline_ == "basic";
        const int waves = instance_.warps.m * instance_.warps.n * instance_.warps.k;
        const double own =
            (takes_turns ? matrix_us_ + lds + vector : shared) * simds / std::min(simds, waves);
        return overlapped(
            std::max(together * shared, own + c_.barrier_clocks * clock_us_) + together * throttled,
            c_.latency / std::min(k_tiles_in_flight(), k_tiles_));
    }

    /// How many K tiles' time a load has in which to arrive.
    double k_tiles_in_flight() const {
        if (pipeline_ == "memory") return instance_.prefetch;
        if (pipeline_ == "preshuffle") return instance_.stages;
        if (pipeline_ != "async") return 1;
        // With two stages, `pingpong` waits for a K tile's loads within the K tile that issues them.
        return instance_.stages == 2 && instance_.pingpong ? 0.5 : instance_.stages - 1;
    }

    /// That a K tile fetches. Part of a line costs as much as all of it.
    double lines() const {
        const auto of = [&](const Operand& operand, double rows, double value_bytes) {
            const bool along_k = operand.major == Major::k;
            const double length = (along_k ? tile_.k : rows) * value_bytes;
            const double straddling = operand.stride % line_bytes == 0 ? 0 : 0.5;
            return (along_k ? rows : tile_.k) * (std::ceil(length / line_bytes) + straddling);
        };
        return of(desc_.a, rows_, element_bytes_) + (desc_.has_preshuffled_b()
                                                         ? b_bytes_ / line_bytes
                                                         : of(desc_.b, columns_, element_bytes_ * b_share_));
    }

    /// Each warp reads its rows of A and of B.
    double lds_clocks() const {
        const double b = desc_.has_preshuffled_b() ? 0 : widens_before_lds() ? b_bytes_ / b_share_ : b_bytes_;
        return (a_bytes_ + b) / lds_write_bytes +
               (a_bytes_ * instance_.warps.n + b * instance_.warps.m) / chip_.lds_read_bytes;
    }

    /// To widen a 4-bit B, or to apply block scales with one multiply-add for each accumulator.
    double vector_clocks() const {
        if (has_e8m0(desc_.a_dtype)) return 0;
        const bool scaled = instance_.scale_depth != 0;
        if (!has_nibbles_)
            return scaled ? 1.0 * tile_.m * tile_.n * tile_.k / instance_.scale_depth / wave_lanes : 0;
        const double with_groups = desc_.a_dtype == TILECAST_BF16 ? widen_bf16_groups : widen_fp16_groups;
        return b_bytes_ / 1024 *
               ((scaled ? with_groups : widen_unscaled) + (widens_before_lds() ? widen_through_lds : 0));
    }

    bool widens_before_lds() const {
        return b_share_ < 1 && !has_e8m0(desc_.a_dtype) && !desc_.has_preshuffled_b() &&
               !instance_.packed_stage;
    }

    /// Of one tile of C. Its instructions run for rows outside C too.
    double store() const {
        const double plain = 1.0 * tile_.m * tile_.n * instance_.warps.k * c_.store_clocks * clock_us_;
        if (scatters()) return plain * general_store_slowdown * scattered_store_slowdown;
        if (!desc_.aligned_c && plan_.split_k() == 1)
            return plain * general_store_slowdown * unaligned_store_slowdown;
        return plain * std::lerp(general_store_slowdown, 1.0, plain_share());
    }

    /// Of the tiles, those that take the plain epilogue. Selection does not see a bias or an activation.
    double plain_share() const {
        if (tile_.m * tile_.n < least_plain_store || c_bytes_ != 2 || plan_.split_k() > 1 || desc_.gated ||
            desc_.functor != nullptr || instance_.warps.k > 1 || instance_.direct)
            return 0;
        const double whole_m = std::floor((is_grouped_ ? m_ / b_copies_ : m_) / tile_.m);
        return whole_m / tiles_m_ * std::floor(n_ / tile_.n) / plan_.tiling.tiles_n;
    }

    /// A block's share of the traffic. The L2 caches serve what is read again, except in tiles for decoding.
    double memory() const {
        const double b_reads = 1 + (tile_.m <= most_decoding_rows ? reread_weight * (tiles_m_ - 1) : 0);
        const double read =
            (m_ * plan_.products + n_ * b_share_ * b_copies_ * b_reads) * desc_.k * element_bytes_;
        const double written = plan_.split_k() > 1 ? partial_bytes() : m_ * n_ * plan_.products * c_bytes_;
        return (read + written) / blocks_ * c_.memory_slowdown / bandwidth_;
    }

    double partial_bytes() const { return m_ * n_ * plan_.products * plan_.split_k() * accumulator_bytes; }

    double reduction() const {
        if (plan_.split_k() == 1) return 0;
        return (desc_.keeps_partials ? 0 : c_.reduce) + partial_bytes() * c_.memory_slowdown / bandwidth_;
    }

    const AmdConstants& c_;
    const Chip chip_ = chip_of(*plan_.target, device_, c_);
    const double clock_us_ = 1 / (chip_.clocks_per_us * chip_.clock_share);
    const std::string_view pipeline_ = instance_.pipeline;
    const int c_bytes_ = find_dtype(desc_.c_dtype)->bytes;
    // Of one K tile.
    const double a_bytes_ = tile_.m * depth_ * line_bytes,
                 b_bytes_ = tile_.n * depth_ * b_share_ * line_bytes;
    const double matrix_us_ = 2.0 * tile_.m * tile_.n * tile_.k / (flops_per_us_ * chip_.clock_share) *
                              (instance_.warp_tile.m > 16 ? wide_mma_slowdown : 1);

    const double memory_us_ = memory();
    const double once_us_ = c_.launch + repacking() + reduction();
};

}  // namespace

double estimate_if_below(double limit_us, const GemmDesc& desc, const Device& device, const Plan& plan,
                         const AmdConstants& constants) {
    const AmdEstimate estimate(desc, device, plan, constants);
    return estimate.roofline_microseconds() < limit_us ? estimate.microseconds() : limit_us;
}

}  // namespace tilecast::TILECAST_BACKEND
