#include "dispatch/sketch.hpp"

#include <algorithm>

#include "dispatch/cost.hpp"
#include "dispatch/dtype.hpp"
#include "dispatch/rows.hpp"

namespace tilecast::TILECAST_BACKEND {
namespace {

/// The cost model's own time for a step's arithmetic, whatever its pipeline, types and scales add: the price
/// of one more step when fetches are free, in a product that fills so many waves.
double multiply_us(const Device& device, const TargetRow& target, const InstanceRow& instance, int waves) {
    CostConstants constants;
    constants.fetch_per_line = constants.paired_fetch_per_line = constants.multicast_per_panel = 0;
    constants.latency = constants.multicast_latency = constants.cache_per_line = constants.interference = 0;
    constants.memory_slowdown = constants.shallow_read_slowdown = constants.spread_read_slowdown = 0;
    Request request{};
    const Shape cluster = instance.cluster;
    request.m = 1;
    request.n = waves * device.clusters[cluster.m * cluster.n] * cluster.n * instance.block_tile.n;
    request.a_dtype = instance.a_dtype;
    request.b_dtype = instance.b_dtype;
    request.c_dtype = instance.c_dtype;
    request.scale_span = instance.scale_depth;
    request.a = {a_major(instance), line_bytes};
    request.b = {b_major(instance), line_bytes};
    const auto estimate = [&](int steps) {
        request.k = steps * instance.block_tile.k;
        Plan plan;
        make_plan(request, device, target, instance, {1, 1}, plan);
        return estimate_microseconds(request, device, plan, constants);
    };
    constexpr int steps = 16;
    return (estimate(2 * steps) - estimate(steps)) / steps / waves;
}

}  // namespace

Sketch<float> sketch_of(const Device& device, const TargetRow& target, const InstanceRow& instance) {
    constexpr CostConstants c;
    const auto f = [](double value) { return static_cast<float>(value); };
    const Shape tile = instance.block_tile, cluster = instance.cluster;
    const int blocks = cluster.m * cluster.n;
    const double depth = 1.0 * tile.k * find_dtype(instance.a_dtype)->bytes / line_bytes;
    Sketch<float> sketch{
        .tile_m = f(tile.m),
        .tile_n = f(tile.n),
        .per_cluster_m = f(1.0 / cluster.m),
        .per_cluster_n = f(1.0 / cluster.n),
        .per_rows = f(1.0 / (tile.m * cluster.m)),
        .per_columns = f(1.0 / (tile.n * cluster.n)),
        .per_k = f(1.0 / tile.k),
        .cluster_blocks = f(blocks),
        .depth = f(depth),
        .multiply_us = f(multiply_us(device, target, instance, 2)),
        .latency_us = f((c.latency + (blocks > 1 ? c.multicast_latency : 0)) / instance.stages),
        .multicast_us = f(blocks > 1 ? depth * c.multicast_per_panel : 0),
        .lone_multiply_us = f(multiply_us(device, target, instance, 1)),
        .resident = f(blocks_per_unit(device, instance)),
        .memory_weight = f(c.memory_slowdown + c.shallow_read_slowdown / depth + c.spread_read_slowdown),
        .per_running = f(1.0 / device.clusters[blocks]),
        .most_pieces = 1,
        .running = {f(device.clusters[blocks])}};
    for (int pieces = 2; pieces <= max_cluster_blocks; ++pieces) {
        if (!can_split_in_cluster(device, instance, pieces)) break;
        sketch.running[pieces - 1] = f(device.clusters[blocks * pieces]);
        sketch.most_pieces = f(pieces);
    }
    return sketch;
}

RoughProblem rough_problem(const Request& request, const InstanceRow& example, float bytes_per_us) {
    constexpr CostConstants c;
    const auto f = [](double value) { return static_cast<float>(value); };
    const int element_bytes = find_dtype(request.a_dtype)->bytes;
    const double b_share = request.b_dtype == TILECAST_INT4 ? 0.5 / element_bytes : 1;
    const double m = request.m, n = request.n, byte_us = 1.0 / bytes_per_us,
                 element_us = element_bytes * byte_us;
    const double copies = request.grouped ? std::min(request.batches, request.m) : request.batches;
    const double store_us = c.store_per_sum * 1e-3;
    const bool splits = request.split_k == 0 && !request.batch_invariant && !request.grouped;
    return {.m = f(m),
            .n = f(n),
            .k = f(request.k),
            .group_rows = f(request.grouped ? m / copies : 0),
            .copies = f(copies),
            .a_weight = f(line_weight(request.a, c)),
            .b_weight = f(line_weight(request.b, c) * b_share),
            .a_us = f(m * request.products() * request.k * element_us),
            .b_us = f(n * copies * b_share * request.k * element_us),
            .sum_write_us = f(c.write_weight * element_us),
            .store_us = f(store_us * (request.aligned_c ? 1 : unaligned_store_slowdown)),
            .scatter_us = f(
                stores_columns(example) != request.column_major_c ? store_us * scattered_store_slowdown : 0),
            .part_us = f(m * n * request.products() * sum_bytes * c.partial_weight * byte_us),
            .splits_in_cluster =
                splits && example.loads == Loads::tma && request.schedule != TILECAST_SCHEDULE_PERSISTENT,
            .splits_in_workspace = splits};
}

}  // namespace tilecast::TILECAST_BACKEND
