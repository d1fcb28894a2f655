// One way to run a problem.
#pragma once

#include <tilecast/ops/gemm/arguments.hpp>
#include <tilecast/ops/gemm/table.hpp>

#include "ops/gemm/select/gemm_desc.hpp"
#include "runtime/gpu.hpp"

namespace tilecast::TILECAST_BACKEND {

struct Plan {
    const TargetRow* target;
    const InstanceRow* instance;
    Tiling tiling;  ///< for groups, with the most rows of tiles that they can have
    int products;
    bool persistent;
    bool transposes;  ///< the instance gets B as its A, A as its B, and C's transpose
    bool repacks_a, repacks_b;
    uint64_t workspace_bytes;

    int split_k() const { return tiling.parts * tiling.cluster_split; }
    int schedule() const { return persistent ? TILECAST_SCHEDULE_PERSISTENT : TILECAST_SCHEDULE_GRID; }
    int cluster_blocks() const { return instance->cluster.m * instance->cluster.n * tiling.cluster_split; }
    int64_t works() const { return int64_t{tiling.tiles_m} * tiling.tiles_n * tiling.parts * products; }
};

/// For the API. Without an instance, nothing runs.
inline tilecast_plan described(const Plan& plan) {
    if (plan.instance == nullptr) return {0, nullptr, 1, TILECAST_SCHEDULE_GRID, 0};
    return {0, plan.instance->name, plan.split_k(), plan.schedule(), plan.workspace_bytes};
}

/// The matrices that a plan keeps in the workspace, one after another.
class WorkspaceLayout {
public:
    /// A cache line, for rows too: a tile's rows then straddle none.
    static constexpr int64_t alignment = 128;

    explicit WorkspaceLayout(char* workspace)
        : start_(round_up<uintptr_t>(reinterpret_cast<uintptr_t>(workspace), alignment)) {}

    Matrix add_packed(int rows, int columns, int element_bytes) {
        const int64_t stride = round_up(int64_t{columns} * element_bytes, alignment);
        return {take(rows, stride), stride, element_bytes, rows, columns, element_bytes};
    }

    char* add_bytes(uint64_t bytes) {
        return take(static_cast<int64_t>(ceil_div<uint64_t>(bytes, alignment)), alignment);
    }

    Partials add_partials(int parts, int products, int rows, int columns) {
        const int stride = round_up(columns, Partials::line_columns);
        return {reinterpret_cast<uint32_t*>(
                    take(int64_t{parts} * products * rows, stride * int64_t{accumulator_bytes})),
                parts, products * rows, stride, products > 1 ? rows : 0};
    }

    /// Enough for a workspace at any address.
    uint64_t bytes() const { return used_ == 0 ? 0 : used_ + alignment; }

private:
    char* take(int64_t lines, int64_t line_bytes) {
        constexpr uint64_t beyond_any_memory = uint64_t{1} << 60;
        const uintptr_t address = start_ + used_;
        uint64_t bytes = 0;
        used_ += __builtin_mul_overflow(lines, line_bytes, &bytes) ? beyond_any_memory
                                                                   : smaller(bytes, beyond_any_memory);
        return reinterpret_cast<char*>(address);
    }

    uintptr_t start_;  ///< no pointer, as the workspace is NULL while only measuring
    uint64_t used_ = 0;
};

/// How a plan divides K. At least one of the two is 1.
struct Split {
    int in_cluster, parts;
};

inline bool is_amd(const KernelRow& kernel) { return std::string_view(kernel.target).starts_with("gfx"); }

/// How many of the instance's blocks fit one compute unit.
int blocks_per_unit(const Device& device, const InstanceRow& instance);

/// The ways to divide K that are worth weighing, or those that give the split_k demanded.
class Splits {
public:
    Splits(const GemmDesc& desc, const Device& device, const InstanceRow& instance);

    const Split* begin() const { return splits_; }
    const Split* end() const { return splits_ + count_; }

private:
    void add(Split split) { splits_[count_++] = split; }

    Split splits_[max_cluster_blocks + 2] = {};
    int count_ = 0;
};

/// Fills in the tiles, the split and the workspace, which are all that the cost model reads. False if the
/// problem is too large for the instance.
bool make_plan(const GemmDesc& desc, const TargetRow& target, const InstanceRow& instance, Split split,
               Plan& plan);

/// Completes the chosen plan with the size of its grid and the order of its tiles.
void lay_out_grid(const Device& device, Plan& plan);

}  // namespace tilecast::TILECAST_BACKEND
