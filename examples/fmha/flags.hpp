// The command line of CK Tile's FMHA example.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "examples/options.hpp"
#include "support/dtype.hpp"

namespace tilecast::examples::fmha {

struct Mask {
    char kind = 'n';  ///< n for none, t for top left, b for bottom right, or g
    int left = -1, right = -1;

    bool is_top_left() const { return kind == 't' || kind == 'g'; }
    /// The keys that a query sees are from `first` to before `end`.
    struct Range {
        int first, end;
    };
    Range visible(int query, int queries, int keys) const;
    int position(int query, int queries, int keys) const {
        return query + (is_top_left() ? 0 : keys - queries);
    }
};

struct Bias {
    char kind = 'n';  ///< n for none, e for a matrix, or a for ALiBi
    int rank = 0;     ///< as after the flag's colon
};

struct Flags {
    Options common;  ///< the validation, the timing and the JSON file
    std::string prec, init;
    bool is_grouped = false;  ///< whether the sequences are packed end to end
    int batch = 0, heads = 0, kv_heads = 0, head_size = 0, value_size = 0;
    // For each sequence. It has `query_rows` and `key_rows` in memory, of which it uses `queries` and `keys`.
    std::vector<int> queries, keys, query_rows, key_rows;
    bool pads_queries = false, pads_keys = false;
    bool packs_heads = true;  ///< whether the query heads of a KV head may share a tile
    float scale = 0, softcap = 0, p_drop = 0;
    bool inputs_by_head = true, output_by_head = true, v_by_columns = false;
    Bias bias;
    Mask mask;
    bool has_lse = false, has_sinks = false, has_cache_batch_idx = false, prints_name = false;
    int num_splits = 1, page_size = 0;
    uint64_t seed = 0;
    std::string unsupported;  ///< what the flags ask for that tilecast lacks; empty if nothing

    const support::DataType& dtype() const { return prec == "bf16" ? support::bf16 : support::fp16; }
};

/// Gives nothing if it printed the help. Throws BadFlag, or another exception for sizes that make no sense.
std::optional<Flags> read_flags(int argc, const char* const* argv);

}  // namespace tilecast::examples::fmha
