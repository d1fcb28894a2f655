// The cost model's constants for NVIDIA's targets, fitted to an H100 by bench/calibrate/fit.py.
#pragma once

namespace tilecast {

/// A line is 128 bytes of a tile. Times per line and per accumulator (`_per_sum`) are in nanoseconds, and
/// others in microseconds.
/// The constants rank plans well together; one alone is no measurement of the hardware.
struct NvidiaConstants {
    // One K tile of one block.
    double matrix_slowdown = 1.03;         ///< against the data sheet's rate
    double operand_read_per_line = 0.172;  ///< from shared memory into the matrix unit
    double fetch_per_line = 1.14;
    double paired_fetch_per_line = 1.58;  ///< where both units of a pair are busy
    double shared_line_weight = 0.361;    ///< a line that both fetch
    double straddling_weight = 0.75;      ///< more, for a line that straddles two of the cache's
    double multicast_per_panel = 0.00692;
    double latency = 1.75;
    double multicast_latency = 0.21;  ///< more

    // What a warpgroup does between its wgmmas. A slowdown is theirs where other warpgroups fill the gaps.
    double widen_per_line = 0.653;
    double group_depth = 25.1;  ///< as much of K as a group's scale costs to fetch
    double widened_slowdown = 0.773;
    double widen_exposed = 1.06;  ///< the share of the widening that no wgmma hides
    double widen_latency = 0.891;
    double widen_per_k_tile = 0.0558;
    double preshuffled_slowdown = 0.834;
    double preshuffled_per_k_tile = 0.254;
    double promoted_slowdown = 0.999;
    double promote_per_sum = 0.00927;
    double promote_per_round = 0.0195;
    double promote_per_k_tile = 0.137;

    // The whole device.
    double cache_per_line = 0.00168;
    double cache_interference = 0.165;  ///< the share of the cache's time that nothing hides
    double memory_slowdown = 0.873;
    double shallow_read_slowdown = 0.23;   ///< more, where a K tile has one line of each row
    double spread_read_slowdown = 0.0985;  ///< more, where many units read a line
    double widened_read_weight = 1.04;     ///< of an int4 B, with its scales
    double write_weight = 0.513;
    double interference = 0.166;  ///< more, where memory's time and the chip's are equal

    // One tile.
    double tile = 0.261;
    double tile_per_sum = 0.0333;
    double store_per_sum = 0.065;
    double crowded_tile = 0.405;  ///< more, with any of that work between the wgmmas
    double crowded_tile_per_sum = 0.0139;

    // One launch.
    double launch = 2.17;
    double crowded_launch = 0.179;  ///< where the next kernel finds no room to start early
    double cluster_launch = 0.0797;
    double scaled_launch = 0.228;  ///< more, with block scales
    double widened_launch = 0.717;
    double first_widen_per_line = 0.413;
    double preshuffled_launch = 0.96;
    double fill_per_line = 0.82;

    // Split-K.
    double exchange = 0.107;
    double exchange_per_piece = 0.301;
    double exchange_per_sum = 0.131;
    double reduce = 2.33;
    double partial_per_sum = 0.0612;
    double partial_weight = 2.03;  ///< a byte through the workspace, against one from memory

    // The `stream` pipeline. Widening is for 1,000 values of B, and multiplying for those and one row of A.
    double stream_widen_int4 = 4.48;
    double stream_widen_fp8 = 1.82;
    double stream_multiply = 0.316;
    double stream_per_line = 0.354;
    double stream_per_thread = 0.244;
    double stream_irregular_slowdown = 1.46;  ///< with a partial K tile or zero points
    double stream_irregular_per_thread = 0.104;
    double stream_per_sum = 0.0318;
    double stream_latency = 0.576;
    double stream_warps_needed = 5.28;  ///< to keep a unit busy
    double stream_tile = 2.19;
    double stream_memory_slowdown = 1.18;
    double stream_shallow_slowdown = 0.0366;
    double stream_reread = 0.23;  ///< of B, for each further row of tiles
    double stream_interference = 0.648;
    double stream_last_k_tile = 5.8;
    double stream_launch = 1.39;
};

}  // namespace tilecast
