#include "dispatch/cost.hpp"

#include <algorithm>
#include <cmath>

namespace tilecast::TILECAST_BACKEND {

double estimate_microseconds(const Request& request, const Device& device, const Plan& plan) {
    const InstanceRow& instance = *plan.instance;
    const TargetFigures& figures = plan.target->figures;
    const Shape tile = instance.block_tile;
    const double m = request.m, n = request.n, k = request.k;
    const double waves =
        std::ceil(static_cast<double>(plan.works()) / device.clusters[plan.cluster_blocks()]);
    const double steps = plan.tiling.piece_steps + (plan.tiling.longer_pieces > 0 ? 1 : 0);
    const double efficiency = instance.loads == Loads::tma       ? 0.9
                              : instance.loads == Loads::vectors ? 0.5
                                                                 : 0.1;
    const double step = std::max(2.0 * tile.m * tile.n * tile.k / (figures.unit_flops_per_us * 0.9),
                                 2.0 * (tile.m + tile.n) * tile.k / 75e3) *
                        0.9 / efficiency;
    const double memory = 2 * (m * k + n * k + m * n) / figures.memory_bytes_per_us;
    double time = std::max(waves * (steps * step + 0.3), memory) + tile.m * tile.n * 4e-5;
    if (plan.tiling.cluster_split > 1) time += waves * (0.7 + tile.m * tile.n * 1e-4);
    if (plan.tiling.parts > 1) time += 2 + 8 * m * n * plan.tiling.parts / figures.memory_bytes_per_us;
    if (plan.repacks_a) time += 2 + 4 * m * k / figures.memory_bytes_per_us;
    if (plan.repacks_b) time += 2 + 4 * n * k / figures.memory_bytes_per_us;
    return time;
}

}  // namespace tilecast::TILECAST_BACKEND
