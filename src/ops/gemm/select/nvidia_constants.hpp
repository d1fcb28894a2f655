// The cost model's constants for NVIDIA's targets, fitted to an H100 by bench/calibrate/fit.py.
#pragma once

namespace tilecast {

/// A line is 128 bytes of a tile. Times per line and per accumulator (`_per_sum`) are in nanoseconds, and
/// others in microseconds.
/// The constants rank plans well together; one alone is no measurement of the hardware.
struct NvidiaConstants {
    // One K tile of one block.
    double matrix_slowdown = 1.03;         ///< against the data sheet's rate
    double operand_read_per_line = 0.179;  ///< from shared memory into the matrix unit
    double fetch_per_line = 1.13;
    double paired_fetch_per_line = 1.57;  ///< where both units of a pair are busy
    double shared_line_weight = 0.355;    ///< a line that both fetch
    double straddling_weight = 0.75;      ///< more, for a line that straddles two of the cache's
    double multicast_per_panel = 0.00847;
    double latency = 1.77;
    double multicast_latency = 0.173;  ///< more

    // What a warpgroup does between its wgmmas. A slowdown is theirs where other warpgroups fill the gaps.
    double widen_per_line = 0.568;
    double group_depth = 24.5;  ///< as much of K as a group's scale costs to fetch
    double widened_slowdown = 0.792;
    double widen_exposed = 1.05;  ///< the share of the widening that no wgmma hides
    double widen_latency = 0.671;
    double widen_per_k_tile = 0.048;
    double preshuffled_slowdown = 0.852;
    double preshuffled_per_k_tile = 0.253;
    double promoted_slowdown = 0.934;
    double promote_per_sum = 0.0105;
    double promote_per_round = 0.0268;
    double promote_per_k_tile = 0.111;

    // The whole device.
    double cache_per_line = 0.00209;
    double cache_interference = 0.205;  ///< the share of the cache's time that nothing hides
    double memory_slowdown = 0.875;
    double shallow_read_slowdown = 0.231;  ///< more, where a K tile has one line of each row
    double spread_read_slowdown = 0.138;   ///< more, where many units read a line
    double write_weight = 0.68;
    double interference = 0.183;  ///< more, where memory's time and the chip's are equal

    // One tile.
    double tile = 0.292;
    double tile_per_sum = 0.0296;
    double store_per_sum = 0.0701;
    double crowded_tile = 0.595;  ///< more, with any of that work between the wgmmas
    double crowded_tile_per_sum = 0.0184;

    // One launch.
    double launch = 2.07;
    double crowded_launch = 0.188;  ///< where the next kernel finds no room to start early
    double cluster_launch = 0.116;
    double scaled_launch = 0.347;  ///< more, with block scales
    double widened_launch = 0.741;
    double first_widen_per_line = 0.705;
    double preshuffled_launch = 0.535;
    double fill_per_line = 0.866;

    // Split-K.
    double exchange = 0.124;
    double exchange_per_piece = 0.247;
    double exchange_per_sum = 0.134;
    double reduce = 2.3;
    double partial_per_sum = 0.0726;
    double partial_weight = 1.87;  ///< a byte through the workspace, against one from memory

    // The `stream` pipeline. Widening is for 1,000 values of B, and multiplying for those and one row of A.
    double stream_widen_int4 = 4.09;
    double stream_widen_fp8 = 2.15;
    double stream_multiply = 0.161;
    double stream_per_line = 0.419;
    double stream_per_thread = 0.219;
    double stream_per_sum = 0.0291;
    double stream_latency = 0.574;
    double stream_warps_needed = 5.91;  ///< to keep a unit busy
    double stream_tile = 2.76;
    double stream_memory_slowdown = 1.16;
    double stream_shallow_slowdown = 0.0391;
    double stream_reread = 0.23;  ///< of B, for each further row of tiles
    double stream_interference = 0.613;
    double stream_last_k_tile = 7.93;
    double stream_launch = 1.5;
};

}  // namespace tilecast
