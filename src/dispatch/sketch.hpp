// Instances and requests, boiled down to the floats that the rough estimate takes.
#pragma once

#include "dispatch/plan.hpp"

namespace tilecast::TILECAST_BACKEND {

/// What the rough estimate knows of one instance on one device, or of one in each lane of a vector.
template <class Number>
struct alignas(32) Sketch {
    Number tile_m, tile_n;
    Number per_cluster_m, per_cluster_n;  ///< reciprocals of the blocks along each side of a cluster
    Number per_rows, per_columns, per_k;  ///< and of a cluster's tile
    Number cluster_blocks;
    Number depth;                                  ///< lines in a row of a tile
    Number multiply_us, latency_us, multicast_us;  ///< in one step
    Number lone_multiply_us;                       ///< with no other block on the unit
    Number resident;
    Number memory_weight;
    Number per_running;  ///< the reciprocal of running[0]
    Number most_pieces;  ///< how many of `running` are not 0
    /// How many clusters run at once with K in 1, 2, ... pieces within each; 0 if it cannot be cut so.
    Number running[max_cluster_blocks];
};

/// Sketches are stored so many together, field by field.
inline constexpr int block_lanes = 8;
using SketchBlock = Sketch<float[block_lanes]>;
inline constexpr int sketch_fields = sizeof(SketchBlock) / sizeof(float[block_lanes]);

/// A sketch is an array of its fields, whatever their type.
template <class Number>
Number* fields_of(Sketch<Number>& sketch) {
    return reinterpret_cast<Number*>(&sketch);
}

template <class Number>
const Number* fields_of(const Sketch<Number>& sketch) {
    return reinterpret_cast<const Number*>(&sketch);
}

/// A request, as one family of instances sees it.
struct RoughProblem {
    float m, n, k;
    float group_rows;          ///< on average; 0 without groups
    float copies;              ///< products, or groups
    float a_weight, b_weight;  ///< of a row of a tile, in lines for each of A's
    float a_us, b_us;          ///< to read each operand from memory once
    float sum_write_us;
    float store_us, scatter_us;  ///< for each sum of the last tile, and of every tile
    float part_us;               ///< to write and read one part's sums
    bool splits_in_cluster, splits_in_workspace;
};

Sketch<float> sketch_of(const Device& device, const TargetRow& target, const InstanceRow& instance);

/// `example` is any instance of the family.
RoughProblem rough_problem(const Request& request, const InstanceRow& example, float bytes_per_us);

}  // namespace tilecast::TILECAST_BACKEND
