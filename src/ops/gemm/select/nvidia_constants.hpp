// The cost model's constants for NVIDIA's targets, fitted to an H100 by bench/calibrate/fit.py.
#pragma once

namespace tilecast {

/// A line is 128 bytes of a tile. Times per line and per accumulator (`_per_sum`) are in nanoseconds, and
/// others in microseconds.
/// The constants rank plans well together; one alone is no measurement of the hardware.
struct NvidiaConstants {
    // One K tile of one block.
    double matrix_slowdown = 1.02;         ///< against the data sheet's rate
    double operand_read_per_line = 0.214;  ///< from shared memory into the matrix unit
    double fetch_per_line = 1.12;
    double paired_fetch_per_line = 1.51;  ///< where both units of a pair are busy
    double shared_line_weight = 0.398;    ///< a line that both fetch
    double straddling_weight = 0.731;     ///< more, for a line that straddles two of the cache's
    double multicast_per_panel = 0.00954;
    double latency = 1.71;
    double multicast_latency = 0.231;  ///< more

    // What a warpgroup does between its wgmmas. A slowdown is theirs where other warpgroups fill the gaps.
    double widen_per_line = 0.655;
    double group_depth = 25.1;  ///< as much of K as a group's scale costs to fetch
    double widened_slowdown = 0.814;
    double widen_exposed = 0.977;  ///< the share of the widening that no wgmma hides
    double widen_latency = 0.785;
    double widen_per_k_tile = 0.0498;
    double preshuffled_slowdown = 0.893;
    double preshuffled_per_k_tile = 0.248;
    double promoted_slowdown = 1.02;
    double promote_per_sum = 0.0133;
    double promote_per_round = 0.0322;
    double promote_per_k_tile = 0.0784;

    // The whole device.
    double cache_per_line = 0.00282;
    double cache_interference = 0.276;  ///< the share of the cache's time that nothing hides
    double memory_slowdown = 0.87;
    double shallow_read_slowdown = 0.232;  ///< more, where a K tile has one line of each row
    double spread_read_slowdown = 0.178;   ///< more, where many units read a line
    double write_weight = 0.56;
    double interference = 0.191;  ///< more, where memory's time and the chip's are equal

    // One tile.
    double tile = 0.246;
    double tile_per_sum = 0.0262;
    double store_per_sum = 0.0665;
    double crowded_tile = 0.536;  ///< more, with any of that work between the wgmmas
    double crowded_tile_per_sum = 0.0202;

    // One launch.
    double launch = 2.19;
    double crowded_launch = 0.213;  ///< where the next kernel finds no room to start early
    double cluster_launch = 0.159;
    double scaled_launch = 0.433;  ///< more, with block scales
    double widened_launch = 0.8;
    double first_widen_per_line = 1;
    double preshuffled_launch = 0.5;
    double fill_per_line = 1;

    // Split-K.
    double exchange = 0.124;
    double exchange_per_piece = 0.145;
    double exchange_per_sum = 0.154;
    double reduce = 2.25;
    double partial_per_sum = 0.086;
    double partial_weight = 1.75;  ///< a byte through the workspace, against one from memory

    // The `stream` pipeline. Widening is for 1,000 values of B, and multiplying for those and one row of A.
    double stream_widen_int4 = 4.05;
    double stream_widen_fp8 = 2.93;
    double stream_multiply = 0.171;
    double stream_per_line = 0.482;
    double stream_per_thread = 0.242;
    double stream_per_sum = 0.0296;
    double stream_latency = 0.651;
    double stream_warps_needed = 5.69;  ///< to keep a unit busy
    double stream_tile = 2.68;
    double stream_memory_slowdown = 1.15;
    double stream_shallow_slowdown = 0.0515;
    double stream_reread = 0.231;  ///< of B, for each further row of tiles
    double stream_interference = 0.584;
    double stream_last_k_tile = 3.28;
    double stream_launch = 2.02;
};

}  // namespace tilecast
