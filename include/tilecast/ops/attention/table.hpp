// Attention's part of the dispatch table, which templates/attention/table.j2 fills in.
#pragma once

#include <tilecast/table.hpp>

#include <span>

namespace tilecast {

struct AttentionRow : KernelRow {
    int dtype;
    int head_size, value_size;  ///< the largest that it takes
    int tile_rows, tile_keys;
    int column_warps;       ///< how many warps share V's columns, and so compute the same scores
    int persistent_blocks;  ///< of Hopper's kernel, how many run on a multiprocessor; otherwise 0

    /// Whether it is Hopper's kernel, which takes TmaAttentionArguments.
    constexpr bool is_specialised() const { return persistent_blocks != 0; }
};

struct AttentionTable {
    std::span<const AttentionRow> instances;
    Helper merge;  ///< adds up the splits of the keys
};

inline std::span<const AttentionRow> attention_instances_of(const TargetRow& target) {
    return target.attention != nullptr ? target.attention->instances : std::span<const AttentionRow>();
}

}  // namespace tilecast
