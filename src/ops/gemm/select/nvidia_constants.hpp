// The cost model's constants for NVIDIA's targets, fitted to an H100 by bench/calibrate/fit.py.
#pragma once

namespace tilecast {

/// A line is 128 bytes of a tile. Times per line and per accumulator (`_per_sum`) are in nanoseconds, and
/// others in microseconds.
/// The constants rank plans well together; one alone is no measurement of the hardware.
struct NvidiaConstants {
    // One K tile of one block.
    double matrix_slowdown = 1.02;         ///< against the data sheet's rate
    double operand_read_per_line = 0.166;  ///< from shared memory into the matrix unit
    double fetch_per_line = 1.18;
    double paired_fetch_per_line = 1.7;  ///< where both units of a pair are busy
    double shared_line_weight = 0.049;   ///< a line that both fetch
    double grouped_line_weight = 0.633;  ///< the same in groups, where the two seldom keep in step
    double absent_row_weight = 0.823;    ///< a tile's row past the end of its group
    double straddling_weight = 0.562;    ///< more, for a line that straddles two of the cache's
    double multicast_per_panel = 0.00214;
    double latency = 1.58;
    double busy_stages = 0.573;        ///< that are being read, and so hide no latency
    double multicast_latency = 0.227;  ///< more

    // What a warpgroup does between its wgmmas. A slowdown is theirs where other warpgroups fill the gaps.
    double widen_per_line = 0.644;
    double widen_float4_per_line = 1.14;
    double group_depth = 25.2;  ///< as much of K as a group's scale costs to fetch
    double widened_slowdown = 0.678;
    double widen_exposed = 0.932;        ///< the share of the widening that no wgmma hides
    double widen_exposed_alone = 0.664;  ///< more, divided among the warpgroups
    double widened_k_tile = 0.0425;      ///< more, in the largest tiles, which end each K tile with a wait
    double widen_latency = 0.769;
    double grouped_excess_steps = 2.24;  ///< of wgmma's width, beyond a group's rows
    double widen_per_k_tile = 0.125;
    double preshuffled_slowdown = 0.754;
    double preshuffled_per_k_tile = 0.252;
    double promoted_slowdown = 1.06;
    double promote_per_sum = 0.00136;
    double promote_per_round = 0.0202;
    double promote_per_k_tile = 0.153;
    double scaled_slowdown = 0.881;  ///< in the largest tiles with block scales
    double scale_per_row = 0.383;    ///< of A, in those

    // The whole device.
    double cache_per_line = 0.000928;
    double cache_interference = 0.0913;  ///< the share of the cache's time that nothing hides
    double memory_slowdown = 0.744;
    double shallow_read_slowdown = 0.195;  ///< more, where a K tile has one line of each row
    double few_stages_slowdown = 0.675;    ///< more, divided by the stages
    double spread_read_slowdown = 0.0558;  ///< more, where many units read a line
    double widened_read_weight = 1.11;     ///< of an int4 B, with its scales
    double grouped_reread = 0.0903;        ///< of B, if a group has further rows of tiles
    double write_weight = 0.385;
    double interference = 0.159;  ///< more, where memory's time and the chip's are equal

    // One tile.
    double tile = 0.309;
    double tile_per_sum = 0.0398;
    double store_per_sum = 0.0649;
    double crowded_tile = 0.327;  ///< more, with any of that work between the wgmmas
    double crowded_tile_per_sum = 0.0032;
    double undeferred_per_sum = 0.038;   ///< more, in the largest of those, whose stores cannot wait
    double buffered_per_sum = 0.00383;   ///< in their place with block scales, where C waits in shared memory
    double unbuffered_per_sum = 0.0522;  ///< and where it has no room there
    double grouped_tile = 0.536;         ///< more, to find its group

    // One launch.
    double launch = 2.22;
    double crowded_launch = 0.2;  ///< where the next kernel finds no room to start early
    double cluster_launch = 0.0545;
    double scaled_launch = 0.405;  ///< more, with block scales
    double widened_launch = 0.405;
    double first_widen_per_line = 0.0798;
    double preshuffled_launch = 0.629;
    double grouped_launch = 2.85;
    double fill_per_line = 0.28;

    // Split-K.
    double exchange = 0.0449;
    double exchange_per_piece = 0.206;
    double exchange_per_sum = 0.16;
    double reduce = 2.53;
    double partial_per_sum = 0.108;
    double partial_weight = 1.99;  ///< a byte through the workspace, against one from memory

    // The `stream` pipeline. Widening is for 1,000 values of B, and multiplying for those and one row of A.
    double stream_widen_int4 = 1.17;
    double stream_widen_float4 = 0.968;
    double stream_widen_fp8 = 1.22;
    double stream_multiply = 0.312;
    double stream_per_line = 0.0485;
    double stream_per_group = 0.231;  ///< of a row of B, for its scale
    double stream_per_thread = 0.13;
    double stream_irregular_slowdown = 1.46;  ///< with zero points, or scales that are not in pairs
    double stream_irregular_per_thread = 0.104;
    double stream_general_per_thread = 0.241;  ///< more, outside the plain variant
    double stream_per_sum = 0.0608;
    double stream_latency = 0.614;
    double stream_warps_needed = 8.73;  ///< to keep a unit busy
    double stream_tile = 2.07;
    double stream_grouped_tile = 1.02;
    double stream_memory_slowdown = 0.964;
    double stream_shallow_slowdown = 0.0429;
    double stream_widened_slowdown = 0.222;
    double stream_scaled_slowdown = 0.0559;
    double stream_reread = 0.924;  ///< of B, for each further row of tiles
    double stream_interference = 0.685;
    double stream_last_k_tile = 7.71;
    double stream_general_launch = 1.11;
    double stream_scaled_launch = 0.481;
    double stream_grouped_launch = 0.338;
    double stream_launch = 0.756;
};

}  // namespace tilecast
