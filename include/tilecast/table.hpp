// The dispatch table. Generated code fills it in and the host code reads it; users need neither.
#pragma once

#include <tilecast/tilecast.h>

namespace tilecast {

/// All that a launch needs to know of a kernel, whether it is an instance, a helper or a user's own.
struct KernelRow {
    const char* name;
    const char* target;
    const void* (*address)();  ///< by which the GPU runtime knows it
    int threads;
    int shared_bytes;
};

/// A kernel that no config describes. Only its source knows its threads and shared memory.
using Helper = KernelRow (*)();

/// What the cost model knows of a target.
struct TargetFigures {
    double unit_flops_per_us;    ///< one compute unit's dense 16-bit matrix rate
    double fp32_time;            ///< of a multiply-add, against one of those
    double memory_bytes_per_us;  ///< the whole device's
    int usual_units;             ///< with the next, what a device that is only named has
    int block_shared_bytes;
    int chiplet_units;  ///< the compute units that share an L2 cache; 0 if all do
};

// Each is in ops/<name>/table.hpp.
struct AttentionTable;
struct GemmTable;
struct MoeTable;
struct QuantizeTable;

struct TargetRow {
    const char* name;
    TargetFigures figures = {};
    Helper probe = nullptr;  ///< an empty kernel, with which to count a device's clusters if it has any

    // A table for each operation, in alphabetical order. Null if the config gives the target none of it.
    const AttentionTable* attention = nullptr;
    const GemmTable* gemm = nullptr;
    const MoeTable* moe = nullptr;
    const QuantizeTable* quantize = nullptr;
};

/// A back end's implementation of the C API. Calls go through the library's own, so that libraries of
/// different back ends and versions share a process, whichever one's exported functions the linker picks.
/// New members go at the end, and an exported function calls one only if `struct_size` covers it.
struct Backend {
    size_t struct_size;
    const char* name;
    tilecast_status (*gemm)(const tilecast_library&, const tilecast_problem*, void* stream);
    tilecast_status (*get_workspace_bytes)(const tilecast_library&, const tilecast_problem*, size_t*);
    tilecast_status (*get_plan)(const tilecast_library&, const tilecast_problem*, tilecast_plan*);
    size_t (*instance_count)(const tilecast_library&);
    tilecast_status (*get_instance)(const tilecast_library&, size_t index, tilecast_instance*);
    const char* (*last_message)();
    tilecast_status (*get_preshuffled_bytes)(const tilecast_library&, const tilecast_weights*, size_t*,
                                             tilecast_preshuffled*);
    tilecast_status (*preshuffle)(const tilecast_library&, const tilecast_weights*, void* out,
                                  size_t out_bytes, tilecast_preshuffled*, void* stream);
    tilecast_status (*preshuffle_on_host)(const tilecast_library&, const tilecast_weights*, void* out,
                                          size_t out_bytes, tilecast_preshuffled*);
    tilecast_status (*quantize)(const tilecast_library&, const tilecast_quantization*, void* stream);
    tilecast_status (*convert_to_fnuz)(int32_t dtype, uint8_t* codes, size_t count, float* scales,
                                       size_t scale_count);
    tilecast_status (*get_device)(const tilecast_library&, tilecast_device*);
    tilecast_status (*explain)(const tilecast_library&, const tilecast_problem*, const tilecast_device*,
                               tilecast_explanation*, tilecast_candidate*, size_t capacity);
    tilecast_status (*load_tuning)(const tilecast_library&, const char* path);
    tilecast_status (*set_tuning)(const tilecast_library&, const char* text, size_t bytes);
    size_t (*get_tuning_warnings)(const tilecast_library&, char* out, size_t capacity);
    int32_t (*version)();
    tilecast_status (*moe)(const tilecast_library&, const tilecast_moe_layer*, void* stream);
    tilecast_status (*get_moe_workspace_bytes)(const tilecast_library&, const tilecast_moe_layer*, size_t*);
    tilecast_status (*get_moe_plans)(const tilecast_library&, const tilecast_moe_layer*, tilecast_plan*,
                                     tilecast_plan*);
    tilecast_status (*attention)(const tilecast_library&, const tilecast_attention_problem*, void* stream);
    tilecast_status (*get_attention_workspace_bytes)(const tilecast_library&,
                                                     const tilecast_attention_problem*, size_t*);
    tilecast_status (*get_attention_plan)(const tilecast_library&, const tilecast_attention_problem*,
                                          tilecast_plan*);
    const char* (*attention_instance)(const tilecast_library&, size_t index);
};

// The build defines TILECAST_BACKEND as hip_backend, cuda_backend or emulator_backend. Host code lives in
// that namespace, so that static libraries of different back ends link together.
namespace TILECAST_BACKEND {
extern const Backend backend;
}

}  // namespace tilecast

struct tilecast_library {
    const tilecast::Backend* backend;  ///< all that another version reads
    const char* name;
    const tilecast::TargetRow* targets;
    int target_count;
    const char* tuning = nullptr;    ///< the text of the table that is compiled in
    const char* manifest = nullptr;  ///< `tilecast inspect` reads it from the file; this keeps it linked
};
