// One back end's table of the C API's functions, and those functions that only read the dispatch table.
#include <tilecast/ops/gemm/table.hpp>

#include "common/message.hpp"
#include "common/rows.hpp"
#include "common/sized_struct.hpp"
#include "ops/attention/attention.hpp"
#include "ops/gemm/explain.hpp"
#include "ops/gemm/gemm.hpp"
#include "ops/gemm/preshuffle.hpp"
#include "ops/moe/moe.hpp"
#include "ops/quantize/quantize.hpp"
#include "tuning/library_state.hpp"

// clang-format off
namespace tilecast::hip_backend { [[maybe_unused]] inline constexpr char backend_name[] = "hip"; }
namespace tilecast::cuda_backend { [[maybe_unused]] inline constexpr char backend_name[] = "cuda"; }
namespace tilecast::emulator_backend { [[maybe_unused]] inline constexpr char backend_name[] = "emulator"; }
// clang-format on

namespace tilecast::TILECAST_BACKEND {
namespace {

size_t instance_count(const tilecast_library& library) {
    size_t count = 0;
    for (const TargetRow& target : targets_of(library)) count += instances_of(target).size();
    return count;
}

tilecast_status get_instance(const tilecast_library& library, size_t index, tilecast_instance* theirs) {
    size_t rest = index;
    for (const TargetRow& target : targets_of(library)) {
        if (rest >= instances_of(target).size()) {
            rest -= instances_of(target).size();
            continue;
        }
        const InstanceRow& row = instances_of(target)[rest];
        const tilecast_instance ours{.struct_size = 0,
                                     .name = row.name,
                                     .target = target.name,
                                     .layout = row.layout,
                                     .pipeline = row.pipeline,
                                     .a_dtype = row.a_dtype,
                                     .b_dtype = row.b_dtype,
                                     .c_dtype = row.c_dtype,
                                     .block_tile = {row.block_tile.m, row.block_tile.n, row.block_tile.k},
                                     .warps = {row.warps.m, row.warps.n, row.warps.k},
                                     .warp_tile = {row.warp_tile.m, row.warp_tile.n, row.warp_tile.k},
                                     .fallback = row.loads == Loads::elements ? 1 : 0,
                                     .scale_depth = row.scale_depth,
                                     .functor = row.functor == nullptr ? nullptr : row.functor->name};
        return write_struct("instance", ours, theirs);
    }
    return fail(TILECAST_BAD_SIZE, "index is %zu, and library %s has %zu instances", index, library.name,
                instance_count(library));
}

int32_t version() { return TILECAST_VERSION; }

}  // namespace

constinit const Backend backend{
    .struct_size = sizeof(Backend),
    .name = backend_name,
    .gemm = gemm,
    .get_workspace_bytes = get_workspace_bytes,
    .get_plan = get_plan,
    .instance_count = instance_count,
    .get_instance = get_instance,
    .last_message = last_message,
    .get_preshuffled_bytes = get_preshuffled_bytes,
    .preshuffle = preshuffle,
    .preshuffle_on_host = preshuffle_on_host,
    .quantize = quantize,
    .convert_to_fnuz = convert_to_fnuz,
    .get_device = get_device,
    .explain = explain,
    .load_tuning = load_tuning,
    .set_tuning = set_tuning,
    .get_tuning_warnings = get_tuning_warnings,
    .version = version,
    .moe = moe,
    .get_moe_workspace_bytes = get_moe_workspace_bytes,
    .get_moe_plans = get_moe_plans,
    .attention = attention,
    .get_attention_workspace_bytes = get_attention_workspace_bytes,
    .get_attention_plan = get_attention_plan,
    .attention_instance = attention_instance,
};

}  // namespace tilecast::TILECAST_BACKEND
