// What the cost model counts in the same way for every vendor.
#pragma once

#include <algorithm>
#include <cmath>

#include "common/dtype.hpp"
#include "ops/gemm/select/plan.hpp"

namespace tilecast::TILECAST_BACKEND {

inline constexpr double nanosecond = 1e-3;
inline constexpr int line_bytes = 128;

// Not fitted: they only have to put the ways to store C in order.
inline constexpr double unaligned_store_slowdown = 3, scattered_store_slowdown = 8;

/// The time of activities that overlap: that of the longest, and more where others come close to it.
template <class... Times>
double overlapped(Times... times) {
    const auto square = [](double x) { return x * x; };
    const double sixteenth_powers = (square(square(square(square(times)))) + ...);
    return std::sqrt(std::sqrt(std::sqrt(std::sqrt(sixteenth_powers))));
}

/// The host does not see the groups' counts. It takes rows to fall into groups at random, and the groups'
/// shares to differ a little. This is how many have any.
inline double groups_with_rows(double rows, double groups) { return groups * -std::expm1(-rows / groups); }

/// The tiles that one of those takes, on average.
inline double tiles_in_group(double mean_rows, double tile_rows) {
    constexpr double unevenness = 0.1, logistic_slope = 1.7;  // which imitates the normal distribution
    const double deviation = std::sqrt(mean_rows * (1 + unevenness * unevenness * mean_rows));
    if (2 * deviation > tile_rows) return std::max(1.0, mean_rows / tile_rows + 0.5);
    const auto exceeds = [&](double tiles) {
        return tiles == 0
                   ? 1
                   : 1 / (1 + std::exp((tiles * tile_rows + 0.5 - mean_rows) / deviation * logistic_slope));
    };
    const double full = std::floor(mean_rows / tile_rows);
    return full + exceeds(full) + exceeds(full + 1);
}

/// A plan's blocks, K tiles and bytes, from which each vendor's estimate starts.
struct CostTerms {
    CostTerms(const GemmDesc& desc, const Device& device, const Plan& plan)
        : desc_(desc), device_(device), plan_(plan), instance_(*plan.instance) {}

    // Not fitted: they only have to put the fallback and aligned copies in order.
    static constexpr double element_load = 0.3;  ///< nanoseconds
    static constexpr double repack_launch_us = 1.5;

    /// Of one K tile, in the fallback.
    double element_loads() const {
        return (tile_.m + tile_.n * b_share_) * tile_.k * element_load * nanosecond;
    }

    /// Whether C lies in the other order than the instance is made for.
    bool scatters() const { return stores_columns(instance_) != desc_.column_major_c; }

    double repacking() const {
        const auto copy = [&](double rows) {
            return repack_launch_us + 2 * rows * desc_.k * element_bytes_ / bandwidth_;
        };
        return (plan_.repacks_a ? copy(m_ * plan_.products) : 0) +
               (plan_.repacks_b ? copy(n_ * b_share_ * b_copies_) : 0);
    }

    /// Split-K's second kernel. `weight` is that of a byte in the workspace, against one from memory.
    double reduction(double launch_us, double weight) const {
        if (plan_.tiling.parts == 1) return 0;
        return (desc_.keeps_partials ? 0 : launch_us) +
               m_ * n_ * plan_.products * plan_.tiling.parts * sizeof(float) * weight / bandwidth_;
    }

    const GemmDesc& desc_;
    const Device& device_;
    const Plan& plan_;
    const InstanceRow& instance_;

    const Shape tile_ = instance_.block_tile;
    const double m_ = desc_.m, n_ = desc_.n;
    const double bandwidth_ = plan_.target->figures.memory_bytes_per_us;
    const double element_bytes_ = find_dtype(desc_.a_dtype)->bits / 8.0;
    /// The size of one of B's values, against one of A's.
    const double b_share_ = find_dtype(desc_.b_dtype)->bytes_for(2) / (2.0 * element_bytes_);
    const bool has_nibbles_ = has_nibbles(desc_.b_dtype);
    const bool has_floats_ = has_nibbles_ && desc_.b_dtype != TILECAST_INT4;  ///< of 4 bits
    /// Against a multiply-add of 16 bits.
    const double multiply_time_ =
        element_bytes_ == 4 ? plan_.target->figures.fp32_time : element_bytes_ / 2.0;
    const double flops_per_us_ = plan_.target->figures.unit_flops_per_us / multiply_time_;
    const int resident_ = blocks_per_unit(device_, instance_);
    /// A single group is taken for the plain product that it mostly is.
    const bool is_grouped_ = desc_.grouped && desc_.batches > 1;
    /// How many of a batch's matrices of B are read.
    const double b_copies_ = is_grouped_ ? std::max(1.0, groups_with_rows(m_, desc_.batches)) : desc_.batches;
    /// Of each product.
    const double tiles_m_ = is_grouped_ ? tiles_in_group(m_ / b_copies_, tile_.m* instance_.cluster.m)
                            : desc_.masked_rows != 0 ? ceil_div(desc_.m, tile_.m* instance_.cluster.m)
                                                     : plan_.tiling.tiles_m;
    const double blocks_ =
        tiles_m_ * b_copies_ * plan_.tiling.tiles_n * plan_.tiling.parts * plan_.cluster_blocks();
    const double k_tiles_ = plan_.tiling.split_k_tiles + (plan_.tiling.longer_splits > 0 ? 1 : 0);
    const double depth_ = 1.0 * tile_.k * element_bytes_ / line_bytes;  ///< lines in a row of a tile
    // The part of a full tile that lies inside C.
    const double rows_ = is_grouped_ ? tile_.m : std::min(tile_.m, desc_.m),
                 columns_ = std::min(tile_.n, desc_.n);
    const double accumulators_ = rows_ * columns_;
};

}  // namespace tilecast::TILECAST_BACKEND
