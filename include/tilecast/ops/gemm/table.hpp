// GEMM's part of the dispatch table, which templates/gemm/table.j2 fills in.
#pragma once

#include <tilecast/core/shape.hpp>
#include <tilecast/ops/gemm/preshuffled.hpp>
#include <tilecast/table.hpp>

#include <span>
#include <string_view>

namespace tilecast {

/// How an instance's operands reach shared memory, which decides what it takes and how it is launched.
enum class Loads {
    elements,  ///< one at a time: any layout, stride and alignment (the fallback)
    vectors,   ///< 16 bytes a lane, through registers
    tma,       ///< by Hopper's TMA
    stream,    ///< 16 bytes a lane, asynchronously, in StreamKernel
};

/// A user's functor, as one target has it.
struct FunctorRow {
    const char* name;
    size_t (*bytes)();  ///< of its struct; 0 if that is empty
    Helper reduce;      ///< in place of the target's
};

struct InstanceRow : KernelRow {
    int a_dtype, b_dtype, c_dtype;
    const char* layout;
    const char* pipeline;
    Loads loads;
    Shape block_tile, warps, warp_tile;
    Shape cluster;
    int stages;
    int prefetch;  ///< the K tiles in the `memory` pipeline's ring of registers; otherwise 0
    bool pingpong;
    bool packed_stage;  ///< whether a 4-bit B stays packed in the `memory` pipeline's stage
    bool direct;        ///< whether its epilogue stores straight from the registers
    int scale_depth;    ///< how much of K one of its block or group scales covers; 0 if it takes none
    const FunctorRow* functor;
};

struct GemmTable {
    std::span<const InstanceRow> instances;
    Helper reduce;        ///< adds split-K partial sums
    Helper fused_reduce;  ///< the same with any epilogue
    Helper repack;        ///< copies an operand to aligned rows
    Helper preshuffle;
    Helper zero_ungrouped;
    LaneOrder lane_order;  ///< of a preshuffled B
};

inline std::span<const InstanceRow> instances_of(const TargetRow& target) {
    return target.gemm != nullptr ? target.gemm->instances : std::span<const InstanceRow>();
}

inline bool takes_preshuffled_b(const InstanceRow& instance) {
    return std::string_view(instance.pipeline) == "preshuffle";
}

inline bool streams(const InstanceRow& instance) { return instance.loads == Loads::stream; }

// Of a fast instance. The API's B is K x N, so it is the column-major one that has K contiguous.
inline Major a_major(const InstanceRow& instance) { return instance.layout[0] == 'c' ? Major::mn : Major::k; }
inline Major b_major(const InstanceRow& instance) { return instance.layout[1] == 'r' ? Major::mn : Major::k; }

/// Whether a TMA instance passes B to wgmma as the first operand: see WarpgroupTiling.
inline bool is_swapped(const InstanceRow& instance) {
    constexpr int wgmma_rows = 64;
    return instance.warp_tile.m != wgmma_rows || instance.b_dtype == TILECAST_INT4 ||
           instance.b_dtype == TILECAST_MXFP4 || instance.b_dtype == TILECAST_NVFP4;
}

/// Whether the instance is made for a column-major C. Its kernel takes C, and the partial sums, transposed.
inline bool stores_columns(const InstanceRow& instance) { return instance.layout[2] == 'c'; }

}  // namespace tilecast
