#include "ops/attention/cost.hpp"

#include <algorithm>

namespace tilecast::TILECAST_BACKEND {
namespace {

/// One instance on one call.
struct Load {
    const AttentionCall& call;
    const AttentionRow& row;
    const TargetFigures& figures;
    int units;
    size_t workspace_bytes;
    int64_t tiles = working_tiles(call, row.tile_rows) * call.given.kv_heads;
    /// The most that a tile is likely to see.
    int64_t keys = smaller(likely_sequence_keys(call.given),
                           int64_t{call.arguments.window.left} + call.arguments.window.right + row.tile_rows);

    /// Those that the call asks for, or as many of `wanted` as fit the workspace.
    int splits(int64_t wanted) const {
        if (call.given.num_splits != 0) return call.given.num_splits;
        auto count = static_cast<int>(std::clamp<int64_t>(wanted, 1, most_attention_splits));
        while (workspace_for(call.arguments, count) > workspace_bytes) --count;
        return count;
    }

    double waves(int splits) const { return static_cast<double>(ceil_div<int64_t>(tiles * splits, units)); }

    /// In whole tiles.
    double split_keys(int64_t all, int splits) const {
        return static_cast<double>(
            round_up<int64_t>(ceil_div<int64_t>(larger<int64_t>(all, 1), splits), row.tile_keys));
    }
};

/// A unit takes its blocks' keys one after another, and nothing overlaps a key's loads. The constants are
/// round guesses, not measurements.
AttentionEstimate estimate_compute(const Load& load) {
    constexpr int blocks_to_fill_a_unit = 2;
    constexpr int fewest_split_keys =
        256;                               // below which a block's start and its partial result cost too much
    constexpr double share_of_peak = 0.5;  // of the matrix rate

    const auto& [call, row, figures, units, workspace_bytes, tiles, keys] = load;
    const int splits = load.splits(smaller(units * blocks_to_fill_a_unit / tiles, keys / fewest_split_keys));
    const double flops = 2.0 * row.tile_rows * (row.head_size * row.column_warps + row.value_size);
    const double bytes = half_bytes * (row.head_size + row.value_size);
    const double key_us = flops / (share_of_peak * figures.unit_flops_per_us) +
                          bytes * figures.usual_units / figures.memory_bytes_per_us;
    return {splits, key_us * load.waves(splits) * load.split_keys(keys + 1, splits)};
}

/// The constants are from an H100.
double specialised_us(const Load& load, int splits) {
    // By the consumer warpgroups, what a score's softmax adds to its MMAs, as so much more head size.
    constexpr double exposed_softmax[] = {0, 300, 115, 60, 60};
    constexpr int warpgroup_rows = 64;
    constexpr double work_keys = 96;        // a work's start and its stores take as long
    constexpr double unhidden_share = 0.1;  // of the shorter of a wave's arithmetic and its reads
    constexpr double merge_us = 1.5;
    // Where only the device knows the lengths, the chance that a single sequence has most of the keys.
    constexpr double chance_of_straggler = 0.1;

    const auto& [call, row, figures, units, workspace_bytes, tiles, keys] = load;
    const tilecast_attention_problem& p = call.given;
    const double depth = row.head_size + row.value_size + exposed_softmax[row.tile_rows / warpgroup_rows];
    const double key_us = 2 * depth * row.tile_rows / figures.unit_flops_per_us;
    const auto work_us = [&](int64_t count) { return key_us * (load.split_keys(count, splits) + work_keys); };

    // Under a causal mask, the earlier tiles see fewer keys.
    const int64_t queries = p.cu_seqlens_q != nullptr ? p.queries / p.batch : p.queries;
    const int64_t hidden =
        p.causal != 0
            ? larger<int64_t>(smaller(queries, keys) - row.tile_rows / call.arguments.group.value, 0)
            : 0;
    const double longest_us = work_us(keys);
    const double mean_us = work_us(keys - hidden / 2);
    // A work's share of the time that K and V take to come from memory.
    const int64_t works = tiles * splits;
    const double read_us = static_cast<double>(p.batch * p.kv_heads) *
                           static_cast<double>(keys * (p.head_size + p.value_size) * half_bytes) /
                           figures.memory_bytes_per_us / static_cast<double>(works);
    const auto wave_us = [&](int64_t count) {
        const double memory_us = read_us * static_cast<double>(count);
        return count == 0 ? 0 : larger(mean_us, memory_us) + unhidden_share * smaller(mean_us, memory_us);
    };
    const int64_t full_waves = works / units;
    double us = larger(longest_us, static_cast<double>(full_waves) * wave_us(units) + wave_us(works % units));
    if (has_lengths_on_device(p)) us += chance_of_straggler * (longest_us - us);
    if (splits == 1) return us;
    return us + merge_us +
           2 * static_cast<double>(workspace_for(call.arguments, splits)) / figures.memory_bytes_per_us;
}

/// It tries the splits that fill a few waves, and then ever more, which shorten the longest work.
AttentionEstimate estimate_specialised(const Load& load) {
    constexpr int most_waves = 4, most_doublings = 3;
    AttentionEstimate best{load.splits(1), specialised_us(load, load.splits(1))};
    const auto consider = [&](int64_t wanted) {
        const int splits = load.splits(smaller(wanted, load.keys / load.row.tile_keys));
        if (splits == best.splits) return;
        if (const double us = specialised_us(load, splits); us < best.us) best = {splits, us};
    };
    for (int waves = 1; waves <= most_waves; ++waves) consider(waves * load.units / load.tiles);
    if (has_lengths_on_device(load.call.given))
        for (int doublings = 1; doublings <= most_doublings; ++doublings) consider(1 << doublings);
    return best;
}

}  // namespace

AttentionEstimate estimate_attention(const AttentionCall& call, const AttentionRow& row,
                                     const TargetFigures& figures, int units, size_t workspace_bytes) {
    const Load load{call, row, figures, units, workspace_bytes};
    return row.is_specialised ? estimate_specialised(load) : estimate_compute(load);
}

size_t workspace_for(const AttentionArguments& arguments, int splits) {
    if (splits == 1) return 0;
    const size_t part = arguments.value_size * sizeof(float) + sizeof(SoftmaxTotal);
    return static_cast<size_t>(arguments.rows) * splits * part + vector_bytes;  // it may lie at any address
}

int64_t working_tiles(const AttentionCall& call, int tile_rows) {
    const tilecast_attention_problem& p = call.given;
    const auto tiles = [&](int64_t queries) {
        return ceil_div<int64_t>(queries * call.arguments.group.value, tile_rows);
    };
    if (p.cu_seqlens_q == nullptr) return p.batch * tiles(p.queries);
    return larger(p.batch * tiles(ceil_div(p.queries, p.batch)),
                  tiles(smaller(p.max_seqlen_q, p.queries)) + p.batch - 1);
}

int64_t likely_sequence_keys(const tilecast_attention_problem& p) {
    if (p.max_seqlen_k != 0) return smaller(p.max_seqlen_k, p.keys);
    return p.cu_seqlens_k != nullptr && p.block_table == nullptr ? p.keys / p.batch : p.keys;
}

}  // namespace tilecast::TILECAST_BACKEND
