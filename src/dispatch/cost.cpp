#include "dispatch/cost.hpp"

#include <algorithm>
#include <cmath>
#include <string_view>

#include "dispatch/dtype.hpp"

namespace tilecast::TILECAST_BACKEND {
namespace {

constexpr double nanosecond = 1e-3;
constexpr int line_bytes = 128;

// Not fitted: they only have to put the pipelines in order.
constexpr double vector_loads_slowdown = 1.7, element_loads_slowdown = 8;
constexpr double unpipelined_slowdown = 1.15;
constexpr double repack_launch_us = 1.5;

/// The time of activities that overlap: that of the longest, and more where others come close to it.
template <class... Times>
double overlapped(Times... times) {
    const auto eighth_power = [](double x) { return x *= x, x *= x, x * x; };
    return std::sqrt(std::sqrt(std::sqrt((eighth_power(times) + ...))));
}

/// Blocks run in waves, one to a compute unit. A step of a wave takes as long as the slowest of the matrix
/// unit, the unit's fetches, their latency, the cache and memory.
class Estimate {
public:
    Estimate(const Request& request, const Device& device, const Plan& plan, const CostConstants& constants)
        : request_(request), device_(device), plan_(plan), instance_(*plan.instance), c_(constants) {}

    double microseconds() const {
        const double blocks = static_cast<double>(plan_.works()) * plan_.cluster_blocks();
        const double room = device_.clusters[plan_.cluster_blocks()] * plan_.cluster_blocks();
        const double whole = std::floor(blocks / room), rest = blocks - whole * room;
        double time = launch(blocks, room) + repacking() + reduction();
        if (whole > 0) time += whole * wave(room, blocks, room);
        if (rest > 0) time += wave(rest, blocks, room);
        return time;
    }

private:
    double wave(double active, double blocks, double room) const {
        const double together = std::min<double>(resident_, std::ceil(blocks / room));
        const double latency =
            (c_.latency + (multicasts_ ? c_.multicast_latency : 0)) / (instance_.stages * together);

        // Neighbours in the grid lie one above the other, unless there is one row of tiles.
        const Tiling& tiling = plan_.tiling;
        const double lines_a = rows_ * depth_ * weight(request_.a) / instance_.cluster.n;
        const double lines_b = columns_ * depth_ * weight(request_.b) / instance_.cluster.m;
        const double missing =
            depth_ * ((tile_.m - rows_) / instance_.cluster.n + (tile_.n - columns_) / instance_.cluster.m);
        const bool pairs = plan_.cluster_blocks() == 1;
        const double distinct =
            lines_a * (pairs && tiling.tiles_m == 1 && tiling.tiles_n > 1 ? c_.shared_line_weight : 1) +
            lines_b * (pairs && tiling.tiles_m > 1 ? c_.shared_line_weight : 1);
        const double fetch =
            (lines_a + lines_b + missing * c_.missing_line_weight) * c_.fetch_per_line * nanosecond;
        const double cache = active * distinct * c_.cache_per_line * nanosecond;

        const double bytes =
            (m_ + n_) * request_.k * element_bytes_ * (1 + c_.shallow_read_slowdown / depth_) +
            m_ * n_ * element_bytes_ * c_.write_weight;
        const double memory = (bytes * active / blocks * c_.memory_slowdown +
                               active * steps_ * distinct * line_bytes * c_.sharing_weight) /
                              bandwidth_;
        const double store =
            sums_ * c_.store_per_sum * nanosecond * (request_.aligned_c != 0 ? 1 : c_.unaligned_store_weight);
        const double loop = overlapped(steps_ * multiply(together), steps_ * fetch, steps_ * latency,
                                       steps_ * cache, memory, store);
        return loop + (c_.tile + sums_ * c_.tile_per_sum * nanosecond + exchange()) / together;
    }

    double multiply(double together) const {
        const double matrix =
            2.0 * tile_.m * tile_.n * tile_.k / plan_.target->figures.unit_flops_per_us * c_.matrix_slowdown;
        const Shape warps = instance_.warps, unit = instance_.warp_tile;
        const bool tma = instance_.loads == Loads::tma;
        // wgmma reads both operands for each instruction. A warp reads its share of the tile once.
        const double read = tma ? 1.0 * tile_.m * tile_.n / (unit.m * unit.n) * (unit.m + unit.n)
                                : tile_.m * warps.n + tile_.n * warps.m;
        const double shared =
            depth_ * (read * c_.operand_read_per_line + (tile_.m + tile_.n) * c_.stage_write_per_line) *
            nanosecond;
        const double time = overlapped(matrix, shared) + c_.step +
                            (warps.m * warps.n * together < 2 ? c_.lone_warpgroup_step : 0);
        if (tma) return time;
        if (instance_.loads == Loads::elements) return time * element_loads_slowdown;
        return time * vector_loads_slowdown *
               (std::string_view(instance_.pipeline) == "basic" ? unpipelined_slowdown : 1);
    }

    double weight(const Operand& operand) const {
        return operand.stride % line_bytes == 0         ? 1
               : operand.stride % (line_bytes / 2) == 0 ? (1 + c_.straddling_weight) / 2
                                                        : c_.straddling_weight;
    }

    double launch(double blocks, double room) const {
        const bool clustered = plan_.cluster_blocks() > 1;
        double time = c_.launch + (clustered ? c_.cluster_launch : 0) +
                      (2 * blocks > room * resident_ ? c_.crowded_launch : 0);
        time += (tile_.m + tile_.n) * depth_ * c_.fill_per_line * nanosecond;
        if (plan_.split_k() == 1)
            time += sums_ * c_.last_store_per_sum * nanosecond *
                    (request_.aligned_c != 0 ? 1 : c_.unaligned_store_weight);
        if (plan_.cluster_blocks() > 2 && resident_ > 1 && blocks <= room)
            time += c_.doubling_weight * steps_ * multiply(1) * blocks / room;
        return time;
    }

    double exchange() const {
        if (plan_.tiling.parts > 1) return sums_ * c_.partial_per_sum * nanosecond;
        const int pieces = plan_.tiling.cluster_split;
        return pieces == 1
                   ? 0
                   : c_.exchange + pieces * c_.exchange_per_piece + sums_ * c_.exchange_per_sum * nanosecond;
    }

    double reduction() const {
        if (plan_.tiling.parts == 1) return 0;
        return c_.reduce + m_ * n_ * plan_.tiling.parts * sizeof(float) * c_.partial_weight / bandwidth_;
    }

    double repacking() const {
        const auto copy = [&](double rows) {
            return repack_launch_us + 2 * rows * request_.k * element_bytes_ / bandwidth_;
        };
        return (plan_.repacks_a ? copy(m_) : 0) + (plan_.repacks_b ? copy(n_) : 0);
    }

    const Request& request_;
    const Device& device_;
    const Plan& plan_;
    const InstanceRow& instance_;
    const CostConstants& c_;

    const Shape tile_ = instance_.block_tile;
    const double m_ = request_.m, n_ = request_.n;
    const double bandwidth_ = plan_.target->figures.memory_bytes_per_us;
    const int element_bytes_ = find_dtype(request_.a_dtype)->bytes;
    const int resident_ = blocks_per_unit(device_, instance_);
    const bool multicasts_ = instance_.cluster.m * instance_.cluster.n > 1;
    const double steps_ = plan_.tiling.piece_steps + (plan_.tiling.longer_pieces > 0 ? 1 : 0);
    const double depth_ = 1.0 * tile_.k * element_bytes_ / line_bytes;  ///< lines in a row of a tile
    // The part of a full tile that lies inside C.
    const double rows_ = std::min(tile_.m, request_.m), columns_ = std::min(tile_.n, request_.n);
    const double sums_ = rows_ * columns_;
};

}  // namespace

double estimate_microseconds(const Request& request, const Device& device, const Plan& plan,
                             const CostConstants& constants) {
    return Estimate(request, device, plan, constants).microseconds();
}

}  // namespace tilecast::TILECAST_BACKEND
