// The cost model's constants for NVIDIA's targets, fitted to an H100 by bench/calibrate/fit.py.
#pragma once

namespace tilecast {

/// A line is 128 bytes of a tile. Times per line and per accumulator (`_per_sum`) are in nanoseconds, and
/// others in microseconds.
/// The constants rank plans well together; one alone is no measurement of the hardware.
struct NvidiaConstants {
    // One K tile of one block.
    double matrix_slowdown = 0.99;         ///< against the data sheet's rate
    double operand_read_per_line = 0.173;  ///< from shared memory into the matrix unit
    double fetch_per_line = 1.16;
    double paired_fetch_per_line = 1.61;  ///< where both units of a pair are busy
    double shared_line_weight = 0.157;    ///< a line that both fetch
    double grouped_line_weight = 0.593;   ///< the same in groups, where the two seldom keep in step
    double straddling_weight = 0.636;     ///< more, for a line that straddles two of the cache's
    double multicast_per_panel = 0.00401;
    double latency = 1.79;
    double multicast_latency = 0.147;  ///< more

    // What a warpgroup does between its wgmmas. A slowdown is theirs where other warpgroups fill the gaps.
    double widen_per_line = 0.811;
    double widen_float4_per_line = 1.63;
    double group_depth = 26;  ///< as much of K as a group's scale costs to fetch
    double widened_slowdown = 0.759;
    double widen_exposed = 0.859;  ///< the share of the widening that no wgmma hides
    double widen_latency = 0.81;
    double grouped_excess_steps = 1.15;  ///< of wgmma's width, beyond a group's rows
    double widen_per_k_tile = 0.0786;
    double preshuffled_slowdown = 0.87;
    double preshuffled_per_k_tile = 0.22;
    double promoted_slowdown = 1.08;
    double promote_per_sum = 0.00358;
    double promote_per_round = 0.0235;
    double promote_per_k_tile = 0.154;

    // The whole device.
    double cache_per_line = 0.0012;
    double cache_interference = 0.118;  ///< the share of the cache's time that nothing hides
    double memory_slowdown = 0.923;
    double shallow_read_slowdown = 0.143;  ///< more, where a K tile has one line of each row
    double spread_read_slowdown = 0.0553;  ///< more, where many units read a line
    double widened_read_weight = 1.2;      ///< of an int4 B, with its scales
    double write_weight = 0.515;
    double interference = 0.166;  ///< more, where memory's time and the chip's are equal

    // One tile.
    double tile = 0.205;
    double tile_per_sum = 0.0369;
    double store_per_sum = 0.0601;
    double crowded_tile = 0.262;  ///< more, with any of that work between the wgmmas
    double crowded_tile_per_sum = 0.00801;
    double undeferred_per_sum = 0.0327;  ///< more, in the largest of those, whose stores cannot wait
    double grouped_tile = 0.491;         ///< more, to find its group

    // One launch.
    double launch = 2.35;
    double crowded_launch = 0.167;  ///< where the next kernel finds no room to start early
    double cluster_launch = 0.071;
    double scaled_launch = 0.23;  ///< more, with block scales
    double widened_launch = 0.565;
    double first_widen_per_line = 0.242;
    double preshuffled_launch = 0.807;
    double grouped_launch = 1.58;
    double fill_per_line = 0.893;

    // Split-K.
    double exchange = 0.0798;
    double exchange_per_piece = 0.216;
    double exchange_per_sum = 0.137;
    double reduce = 2.37;
    double partial_per_sum = 0.0748;
    double partial_weight = 2.06;  ///< a byte through the workspace, against one from memory

    // The `stream` pipeline. Widening is for 1,000 values of B, and multiplying for those and one row of A.
    double stream_widen_int4 = 4.4;
    double stream_widen_float4 = 9.69;
    double stream_widen_fp8 = 1.19;
    double stream_multiply = 0.302;
    double stream_per_line = 0.343;
    double stream_per_thread = 0.123;
    double stream_irregular_slowdown = 1.46;  ///< with zero points, or scales that are not in pairs
    double stream_irregular_per_thread = 0.104;
    double stream_general_per_thread = 0.161;  ///< more, outside the plain variant
    double stream_per_sum = 0.0408;
    double stream_latency = 0.717;
    double stream_warps_needed = 8.01;  ///< to keep a unit busy
    double stream_tile = 1.72;
    double stream_grouped_tile = 0.974;
    double stream_memory_slowdown = 0.98;
    double stream_shallow_slowdown = 0.0413;
    double stream_reread = 0.641;  ///< of B, for each further row of tiles
    double stream_interference = 0.631;
    double stream_last_k_tile = 6.72;
    double stream_general_launch = 0.638;
    double stream_launch = 1.29;
};

}  // namespace tilecast
