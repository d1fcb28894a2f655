#include "ops/gemm/select/refusal.hpp"

#include <algorithm>
#include <cinttypes>

#include "common/dtype.hpp"
#include "common/message.hpp"
#include "common/rows.hpp"
#include "runtime/device_target.hpp"
#include "tuning/problem_key.hpp"

namespace tilecast::TILECAST_BACKEND {
namespace {

const char* scales_key(const GemmDesc& desc) { return scale_kinds[key_of(desc).scales]; }

tilecast_status suggest_entry(const GemmDesc& desc) {
    if (desc.instance == nullptr && is_product(desc.a_dtype, desc.b_dtype, desc.c_dtype)) {
        add_to_message("; this config entry would: {dtype: {a: %s, b: %s, c: %s}, ",
                       find_dtype(desc.a_dtype)->name, find_dtype(desc.b_dtype)->name,
                       find_dtype(desc.c_dtype)->name);
        if (has_e8m0(desc.a_dtype)) add_to_message("targets: gfx950, ");
        if (key_of(desc).scales != 0) add_to_message("scales: %s, ", scales_key(desc));
        if (desc.functor != nullptr) add_to_message("functor: {name: %s, header: ...}, ", desc.functor);
        add_to_message("%s}", desc.has_preshuffled_b()        ? preshuffle_entry
                              : desc.scale_span != 0          ? "block_tile: 64x64x128"
                              : desc.a_dtype == TILECAST_FP32 ? "block_tile: 128x64x16"
                                                              : "block_tile: 128x128x64");
    }
    return TILECAST_UNSUPPORTED_PROBLEM;
}

/// gfx942 multiplies only the FNUZ formats, so there an entry for OCP's would widen them to fp16.
tilecast_status suggest_types(const GemmDesc& desc, const Device& device) {
    const auto targets = targets_of(*desc.library);
    const auto gfx942 = std::ranges::find_if(targets, [&](const TargetRow& target) {
        return std::string_view(target.name) == "gfx942" && gpu::affinity(device, target) > 0;
    });
    const bool is_ocp = desc.a_dtype == TILECAST_E4M3 || desc.a_dtype == TILECAST_E5M2;
    if (gfx942 == targets.end() || !is_ocp || !is_product(desc.a_dtype, desc.b_dtype, desc.c_dtype))
        return suggest_entry(desc);

    GemmDesc converted = desc;
    converted.a_dtype = desc.a_dtype == TILECAST_E4M3 ? TILECAST_E4M3FNUZ : TILECAST_E5M2FNUZ;
    if (desc.b_dtype == desc.a_dtype) converted.b_dtype = converted.a_dtype;
    add_to_message("; gfx942's own format is %s, to which convert_to_fnuz rewrites codes and their scales",
                   find_dtype(converted.a_dtype)->name);
    if (desc.instance != nullptr || std::ranges::any_of(instances_of(*gfx942), [&](const InstanceRow& row) {
            return !obstacle_to(converted, device, *gfx942, row);
        }))
        return TILECAST_UNSUPPORTED_PROBLEM;
    add_to_message(". The library does not take that either");
    return suggest_entry(converted);
}

}  // namespace

const char* describe(Obstacle obstacle) {
    switch (obstacle) {
        case Obstacle::demand:
            return "is not the instance that the problem names";
        case Obstacle::device:
            return "does not run on this GPU";
        case Obstacle::dtype:
            return "multiplies other data types";
        case Obstacle::scales:
            return "is for another kind of scales";
        case Obstacle::functor:
            return "differs in its functor";
        case Obstacle::b_format:
            return "is for the other format of B, plain or preshuffled";
        case Obstacle::b_target:
            return "needs B preshuffled for another target";
        case Obstacle::overflow:
            return "has int32 accumulators, which so large a K can overflow";
        case Obstacle::shared_memory:
            return "needs a larger cluster or more shared memory than the GPU has";
        case Obstacle::layout:
            return "takes A and B in other orders";
        case Obstacle::gate:
            return "does not do SwiGLU or GeGLU";
        case Obstacle::groups:
            return "does not take groups";
        case Obstacle::rounding:
            return "adds in another order than this batch-invariant product does in other calls";
        case Obstacle::size:
            return "cannot reach so large a problem";
        case Obstacle::workspace:
            break;
    }
    return "needs more workspace than the call provides";
}

tilecast_status refuse(const GemmDesc& desc, const Device& device, Obstacle closest,
                       uint64_t least_workspace) {
    const bool named = desc.instance != nullptr;
    const char* const kind = named ? "instance" : "library";
    const char* const name = named ? desc.instance->name : desc.library->name;
    // The device's target may have only attention.
    if (closest == Obstacle::device && !named && match_target(*desc.library, device).target != nullptr)
        closest = Obstacle::dtype;
    switch (closest) {
        case Obstacle::demand:
        case Obstacle::rounding:
            return fail(TILECAST_UNSUPPORTED_PROBLEM, "%s %s %s", kind, name, describe(closest));
        case Obstacle::device:
            fail(TILECAST_UNSUPPORTED_DEVICE,
                 "%s %s does not run on this GPU, a %s; the library was built for", kind, name,
                 device.architecture);
            add_targets_to_message(*desc.library);
            return TILECAST_UNSUPPORTED_DEVICE;
        case Obstacle::dtype:
            fail(TILECAST_UNSUPPORTED_PROBLEM, "%s %s does not multiply %s by %s into %s", kind, name,
                 find_dtype(desc.a_dtype)->name, find_dtype(desc.b_dtype)->name,
                 find_dtype(desc.c_dtype)->name);
            return suggest_types(desc, device);
        case Obstacle::scales:
            fail(TILECAST_UNSUPPORTED_PROBLEM, "%s %s does not take these types with `scales: %s`", kind,
                 name, scales_key(desc));
            return suggest_entry(desc);
        case Obstacle::functor:
            fail(TILECAST_UNSUPPORTED_PROBLEM, "%s %s does not take these types with %s%s", kind, name,
                 desc.functor != nullptr ? "the functor " : "no functor",
                 desc.functor != nullptr ? desc.functor : "");
            return suggest_entry(desc);
        case Obstacle::b_format:
            fail(TILECAST_UNSUPPORTED_PROBLEM, "%s %s does not take a %s B with these types", kind, name,
                 desc.has_preshuffled_b() ? "preshuffled" : "plain");
            return suggest_entry(desc);
        case Obstacle::b_target:
            return fail(TILECAST_PRESHUFFLE_MISMATCH,
                        "B was preshuffled for %s, and %s %s needs it for another target on this %s",
                        desc.b_target.data(), kind, name, device.architecture);
        case Obstacle::overflow:
            return fail(
                TILECAST_UNSUPPORTED_PROBLEM,
                "k is %d, and the int32 accumulators of int8 by %s can overflow past a K of %d; multiply "
                "K in parts, and add those in a wider type",
                desc.k, find_dtype(desc.b_dtype)->name, deepest_k(desc));
        case Obstacle::shared_memory:
            return fail(TILECAST_UNSUPPORTED_DEVICE,
                        "%s %s needs a larger cluster or more shared memory than this %s has (%d bytes)",
                        kind, name, device.architecture, device.block_shared_bytes);
        case Obstacle::layout:
            return fail(TILECAST_UNSUPPORTED_PROBLEM,
                        "%s %s does not take A and B in these orders; the fallback takes any layout", kind,
                        name);
        case Obstacle::gate:
            return fail(
                TILECAST_UNSUPPORTED_PROBLEM,
                "%s %s does not do SwiGLU or GeGLU, which need the fallback, or the staged epilogue in "
                "layout rcr or ccr; with a preshuffled B, Hopper's own warp tiles do not do them",
                kind, name);
        case Obstacle::groups:
            return fail(TILECAST_UNSUPPORTED_PROBLEM,
                        "%s %s does not take groups, which need a layout of rcr or rrr, or the fallback",
                        kind, name);
        case Obstacle::size:
            return fail(TILECAST_UNSUPPORTED_PROBLEM, "%dx%dx%d is too large for %s %s", desc.m, desc.n,
                        desc.k, kind, name);
        case Obstacle::workspace:
            break;
    }
    return fail(TILECAST_SHORT_WORKSPACE,
                "%s %s needs %" PRIu64 " bytes of workspace to %s, and workspace_bytes is %" PRIu64, kind,
                name, least_workspace,
                desc.split_k > 1 ? "run with this split_k"
                                 : "repack an operand whose rows are not contiguous and 16-byte aligned",
                desc.workspace_bytes);
}

}  // namespace tilecast::TILECAST_BACKEND
