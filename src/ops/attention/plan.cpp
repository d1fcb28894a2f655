#include "ops/attention/plan.hpp"

#include <algorithm>
#include <cinttypes>
#include <cmath>
#include <cstring>

#include "common/argument_checks.hpp"
#include "common/rows.hpp"
#include "runtime/device_target.hpp"

namespace tilecast::TILECAST_BACKEND {
namespace {

// These are round guesses, not measurements.
constexpr int blocks_to_fill_a_unit = 2;
constexpr int fewest_split_keys = 256;  ///< below which a block's start and its partial result cost too much
constexpr double share_of_peak = 0.5;   ///< of the matrix rate

size_t workspace_for(const AttentionArguments& arguments, int splits) {
    if (splits == 1) return 0;
    const size_t part = arguments.value_size * sizeof(float) + sizeof(SoftmaxTotal);
    return static_cast<size_t>(arguments.rows) * splits * part + vector_bytes;  // it may lie at any address
}

/// The tiles of one KV head that AttentionSchedule numbers, spare ones included.
int64_t launched_tiles(const AttentionArguments& arguments, int tile_rows) {
    const Sequences& sequences = arguments.sequences;
    const int64_t rows = int64_t{sequences.queries} * arguments.group.value;
    if (sequences.cu_seqlens_q != nullptr) return rows / tile_rows + sequences.count + 2;
    return sequences.count * ceil_div<int64_t>(rows, tile_rows);
}

/// Those that have rows. With cu_seqlens_q, the sequences are taken to be equal, or else all but the longest
/// to have one tile.
int64_t working_tiles(const AttentionCall& call, int tile_rows) {
    const tilecast_attention_problem& p = call.given;
    const auto tiles = [&](int64_t queries) {
        return ceil_div<int64_t>(queries * call.arguments.group.value, tile_rows);
    };
    if (p.cu_seqlens_q == nullptr) return p.batch * tiles(p.queries);
    return larger(p.batch * tiles(ceil_div(p.queries, p.batch)),
                  tiles(smaller(p.max_seqlen_q, p.queries)) + p.batch - 1);
}

/// How many keys a tile is likely to see.
int64_t likely_keys(const AttentionCall& call, int tile_rows) {
    const tilecast_attention_problem& p = call.given;
    const AttentionWindow window = call.arguments.window;
    const bool is_packed = p.cu_seqlens_k != nullptr && p.block_table == nullptr;
    const int64_t keys = p.max_seqlen_k != 0 ? smaller(p.max_seqlen_k, p.keys)
                         : is_packed         ? p.keys / p.batch
                                             : p.keys;
    return smaller(keys, int64_t{window.left} + window.right + tile_rows);
}

class Planner {
public:
    Planner(const AttentionCall& call, const Device& device, size_t workspace_bytes)
        : call_(call), device_(device), workspace_bytes_(workspace_bytes) {}

    /// Why the instance cannot run the call, or NULL.
    const char* refusal(const TargetRow& target, const AttentionRow& row) const {
        const tilecast_attention_problem& p = call_.given;
        if (gpu::affinity(device_, target) == 0) return "is for another GPU";
        if (row.shared_bytes > device_.block_shared_bytes)
            return "needs more shared memory than this GPU has";
        if (row.dtype != p.dtype) return "is for another dtype";
        return row.head_size < p.head_size || row.value_size < p.value_size ? "is for smaller heads"
                                                                            : nullptr;
    }

    /// Keeps the instance if it looks faster than those before.
    void consider(const TargetRow& target, const AttentionRow& row) {
        const int64_t blocks = working_tiles(call_, row.tile_rows) * call_.given.kv_heads;
        const int64_t keys = likely_keys(call_, row.tile_rows);
        const int splits = call_.given.num_splits != 0 ? call_.given.num_splits : choose_splits(blocks, keys);

        // A unit takes its blocks' keys one after another, and nothing overlaps a key's loads.
        const TargetFigures& figures = target.figures;
        const double flops = 2.0 * row.tile_rows * (row.head_size * row.column_warps + row.value_size);
        const double bytes = 2.0 * (row.head_size + row.value_size);
        const double key_us = flops / (share_of_peak * figures.unit_flops_per_us) +
                              bytes * figures.usual_units / figures.memory_bytes_per_us;
        const int64_t block_keys = round_up<int64_t>(ceil_div<int64_t>(keys, splits) + 1, row.tile_keys);
        const double us = key_us * static_cast<double>(ceil_div<int64_t>(blocks * splits, device_.units)) *
                          static_cast<double>(block_keys);
        if (us >= best_us_) return;
        best_us_ = us;
        best_ = {&row, target.attention, 0, splits, workspace_for(call_.arguments, splits)};
    }

    const AttentionPlan& best() const { return best_; }

private:
    /// As many as fill the GPU and fit the workspace.
    int choose_splits(int64_t blocks, int64_t keys) const {
        const int64_t wanted =
            smaller(device_.units * blocks_to_fill_a_unit / blocks, keys / fewest_split_keys);
        auto splits = static_cast<int>(std::clamp<int64_t>(wanted, 1, most_attention_splits));
        while (workspace_for(call_.arguments, splits) > workspace_bytes_) --splits;
        return splits;
    }

    const AttentionCall& call_;
    const Device& device_;
    size_t workspace_bytes_;
    AttentionPlan best_;
    double best_us_ = HUGE_VAL;
};

tilecast_status consider_named(const tilecast_library& library, const char* name, Planner& planner) {
    for (const TargetRow& target : targets_of(library)) {
        for (const AttentionRow& row : attention_instances_of(target)) {
            if (std::strcmp(row.name, name) != 0) continue;
            if (const char* const reason = planner.refusal(target, row))
                return fail(TILECAST_UNSUPPORTED_PROBLEM, "instance %s %s", name, reason);
            planner.consider(target, row);
            return TILECAST_SUCCESS;
        }
    }
    return fail(TILECAST_UNKNOWN_INSTANCE, "library %s has no attention instance named %.200s", library.name,
                name);
}

/// Among the instances of the closest target that has one for the call.
tilecast_status consider_all(const tilecast_library& library, const AttentionCall& call,
                             const DeviceTarget& on, Planner& planner) {
    const TargetRow* closest = nullptr;
    for (const TargetRow& target : targets_of(library)) {
        const auto runs = [&](const AttentionRow& row) { return planner.refusal(target, row) == nullptr; };
        if (closest != nullptr && gpu::affinity(on.device, target) <= gpu::affinity(on.device, *closest))
            continue;
        if (std::ranges::any_of(attention_instances_of(target), runs)) closest = &target;
    }
    if (closest == nullptr) {
        const tilecast_attention_problem& p = call.given;
        constexpr int64_t step = 64;  // between the head sizes of kernels
        return fail(TILECAST_UNSUPPORTED_PROBLEM,
                    "library %s has no attention instance for this call on %s; add to its config: "
                    "{op: attention, dtype: %s, head_size: %" PRId64 ", value_size: %" PRId64 "}",
                    library.name, on.target->name, find_dtype(p.dtype)->name, round_up(p.head_size, step),
                    round_up(p.value_size, step));
    }
    for (const AttentionRow& row : attention_instances_of(*closest))
        if (planner.refusal(*closest, row) == nullptr) planner.consider(*closest, row);
    return TILECAST_SUCCESS;
}

}  // namespace

tilecast_status plan_attention(const tilecast_library& library, const AttentionCall& call,
                               size_t workspace_bytes, AttentionPlan& plan) {
    plan = {};
    if (call.arguments.rows == 0) return TILECAST_SUCCESS;
    const DeviceTarget* on = nullptr;
    TILECAST_TRY(current_device_target(library, on));
    if (on->target == nullptr) return refuse_device("library", library, on->device);

    Planner planner(call, on->device, workspace_bytes);
    const char* const name = call.given.instance;
    TILECAST_TRY(name != nullptr ? consider_named(library, name, planner)
                                 : consider_all(library, call, *on, planner));
    plan = planner.best();
    if (plan.workspace_bytes > workspace_bytes) {
        return fail(TILECAST_SHORT_WORKSPACE,
                    "%d splits need %zu bytes of workspace, and workspace_bytes is %zu", plan.splits,
                    plan.workspace_bytes, workspace_bytes);
    }
    const int64_t tiles = launched_tiles(call.arguments, plan.instance->tile_rows);
    plan.tiles = static_cast<int>(tiles);
    TILECAST_TRY(check_size("the count of tiles", tiles * call.given.kv_heads));
    return check_size("the count of blocks", tiles * call.given.kv_heads * plan.splits);
}

}  // namespace tilecast::TILECAST_BACKEND
