#include "ops/attention/plan.hpp"

#include <algorithm>
#include <cinttypes>
#include <cmath>
#include <cstring>

#include "common/argument_checks.hpp"
#include "common/rows.hpp"
#include "ops/attention/cost.hpp"
#include "runtime/device_target.hpp"

namespace tilecast::TILECAST_BACKEND {
namespace {

constexpr int64_t section_bytes = 12 << 20;  ///< of K and V. Q and the output pass through the cache too.
constexpr int64_t most_section_streams = 256;

/// A section is as many streams as divide all of them and fit the L2 cache. Where each chiplet has its own
/// cache, and where no key is read twice, it is one sequence's heads.
int64_t section_streams(const AttentionCall& call, const TargetFigures& figures, int64_t streams,
                        int tile_rows) {
    const tilecast_attention_problem& p = call.given;
    if (figures.chiplet_units != 0 || working_tiles(call, tile_rows) <= p.batch) return p.kv_heads;
    const int64_t stream_bytes = likely_sequence_keys(p) * (p.head_size + p.value_size) * half_bytes;
    int64_t count = std::clamp<int64_t>(section_bytes / larger<int64_t>(stream_bytes, 1), 1,
                                        smaller(streams, most_section_streams));
    while (streams % count != 0) --count;
    return count;
}

/// Numbers the works, spare ones included.
tilecast_status tile(const AttentionCall& call, const TargetFigures& figures, AttentionPlan& plan) {
    const tilecast_attention_problem& p = call.given;
    const int tile_rows = plan.instance->tile_rows;
    const int64_t rows = p.queries * call.arguments.group.value;
    const bool is_packed = p.cu_seqlens_q != nullptr;
    const int64_t tiles = is_packed ? rows / tile_rows + p.batch + 2 : ceil_div<int64_t>(rows, tile_rows);
    const int64_t streams = is_packed ? p.kv_heads : p.batch * p.kv_heads;
    TILECAST_TRY(check_size("the count of tiles", tiles * streams));
    TILECAST_TRY(check_size("the count of blocks", tiles * streams * plan.splits));
    const int64_t section = section_streams(call, figures, streams, tile_rows);
    plan.tiling = {Divisor::of(tiles), Divisor::of(section), static_cast<int>(streams / section)};
    plan.works = static_cast<int>(tiles * streams * plan.splits);
    return TILECAST_SUCCESS;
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
        const AttentionEstimate estimate =
            estimate_attention(call_, row, target.figures, device_.units, workspace_bytes_);
        if (estimate.us >= best_us_) return;
        best_us_ = estimate.us;
        best_ = {&row, target.attention, estimate.splits, workspace_for(call_.arguments, estimate.splits)};
    }

    const AttentionPlan& best() const { return best_; }

private:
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
    plan.units = on->device.units;
    return tile(call, on->target->figures, plan);
}

}  // namespace tilecast::TILECAST_BACKEND
