#include "ops/attention/cost.hpp"

#include <algorithm>

#include "ops/attention/specialised.hpp"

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

/// Hopper's kernel, with constants from an H100.
class SpecialisedCost {
public:
    SpecialisedCost(const Load& load, int splits)
        : load_(load), splits_(splits), works_(load.tiles * splits) {}

    double us() const {
        const AttentionCall& call = load_.call;
        const int64_t slots = int64_t{load_.units} * load_.row.persistent_blocks, waves = works_ / slots;
        const double longest_us = work_us(load_.keys, 1);
        double us = larger(longest_us, static_cast<double>(waves) * wave_us(slots) + wave_us(works_ % slots));
        if (has_lengths_on_device(call.given) && call.given.batch > 1)
            us += chance_of_straggler * (longest_us - us);
        if (has_lengths_on_device(call.given) && works_ > slots) us += generation_us;
        if (splits_ == 1) return us;
        return us + merge_start_us + merge_round_us * ceil_div(splits_, AttentionArguments::merged_splits) +
               2 * memory_us(static_cast<double>(workspace_for(call.arguments, splits_)));
    }

private:
    /// By a unit's consumer warpgroups, what a score's softmax adds to its MMAs, as so much more head size.
    static constexpr double exposed_softmax[] = {0, 300, 120, 60, 60};
    static constexpr double second_loads = 70;  ///< likewise, since two blocks share no keys
    static constexpr int warpgroup_rows = 64;
    static constexpr double gather_us = 2.1e-4;     ///< for each element of a key
    static constexpr double work_keys = 96;         ///< a work's start and its stores take as long
    static constexpr double unhidden_share = 0.05;  ///< of the shorter of two times that overlap
    static constexpr double merge_start_us = 1, merge_round_us = 1.5;
    static constexpr double generation_us = 1.5;  ///< for the blocks that start when others end
    /// Where only the device knows the lengths: that one sequence has most of the keys, so its work is all
    /// the time.
    static constexpr double chance_of_straggler = 0.1;

    static double overlapped(double one, double other) {
        return larger(one, other) + unhidden_share * smaller(one, other);
    }
    double memory_us(double bytes) const { return bytes / load_.figures.memory_bytes_per_us; }

    /// For a tile that sees so many keys, with so many blocks on its unit.
    double work_us(int64_t keys, int blocks) const {
        const AttentionRow& row = load_.row;
        const int rows = row.tile_rows * blocks;
        const double depth = row.head_size + row.value_size + exposed_softmax[rows / warpgroup_rows] +
                             (blocks - 1) * second_loads;
        double key_us = 2 * depth * rows / load_.figures.unit_flops_per_us;
        if (box_keys(load_.call.given, row.tile_keys) == 0)
            key_us = overlapped(key_us, gather_us * larger(row.head_size, row.value_size));
        return key_us * (load_.split_keys(keys, splits_) + work_keys);
    }

    /// Under a causal mask, the earlier tiles see fewer.
    int64_t mean_keys() const {
        const tilecast_attention_problem& p = load_.call.given;
        const int64_t queries = p.cu_seqlens_q != nullptr ? p.queries / p.batch : p.queries;
        const int64_t earlier =
            smaller(queries, load_.keys) - load_.row.tile_rows / load_.call.arguments.group.value;
        return load_.keys - (p.causal != 0 ? larger<int64_t>(earlier, 0) / 2 : 0);
    }

    /// For works that run at once. They read their share of K and V from memory.
    double wave_us(int64_t works) const {
        if (works == 0) return 0;
        const tilecast_attention_problem& p = load_.call.given;
        const double bytes = static_cast<double>(p.batch * p.kv_heads) *
                             static_cast<double>(load_.keys * (p.head_size + p.value_size) * half_bytes);
        const double reads_us = memory_us(bytes * static_cast<double>(works) / static_cast<double>(works_));
        const double arithmetic_us =
            work_us(mean_keys(), static_cast<int>(ceil_div<int64_t>(works, load_.units)));
        return overlapped(arithmetic_us, reads_us);
    }

    const Load& load_;
    int splits_;
    int64_t works_;
};

/// It tries the splits that give each unit a few works, and then ever more, which shorten the longest work.
AttentionEstimate estimate_specialised(const Load& load) {
    constexpr int most_per_unit = 4, most_doublings = 3;
    AttentionEstimate best{load.splits(1), SpecialisedCost(load, load.splits(1)).us()};
    const auto consider = [&](int64_t wanted) {
        const int splits = load.splits(smaller(wanted, load.keys / load.row.tile_keys));
        if (splits == best.splits) return;
        if (const double us = SpecialisedCost(load, splits).us(); us < best.us) best = {splits, us};
    };
    for (int works = 1; works <= most_per_unit; ++works) consider(works * load.units / load.tiles);
    if (has_lengths_on_device(load.call.given))
        for (int doublings = 1; doublings <= most_doublings; ++doublings) consider(1 << doublings);
    return best;
}

}  // namespace

AttentionEstimate estimate_attention(const AttentionCall& call, const AttentionRow& row,
                                     const TargetFigures& figures, int units, size_t workspace_bytes) {
    const Load load{call, row, figures, units, workspace_bytes};
    return row.is_specialised() ? estimate_specialised(load) : estimate_compute(load);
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
