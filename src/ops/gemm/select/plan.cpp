#include "ops/gemm/select/plan.hpp"

#include <algorithm>
#include <climits>
#include <cmath>

#include "common/dtype.hpp"

namespace tilecast::TILECAST_BACKEND {
namespace {

constexpr int64_t vector_reach = int64_t{1} << 31;

/// The height of a band of tiles at which the clusters that run together cover a square of C, which is the
/// shape that needs the fewest bytes of A and B. Bands are evened out, so that the last is no sliver.
int choose_band(int tiles_m, int tile_rows, int tile_columns, int running) {
    const double ideal = std::sqrt(static_cast<double>(running) * tile_columns / tile_rows);
    const int bands = std::max(1, static_cast<int>(std::lround(tiles_m / std::max(1.0, ideal))));
    return ceil_div(tiles_m, bands);
}

/// Before HIP 7 nothing reports it. A device with some units switched off is taken for one chiplet.
uint8_t count_chiplets(const Device& device, const TargetRow& target) {
    const int each = target.figures.chiplet_units;
    return each != 0 && device.units % each == 0 ? std::clamp(device.units / each, 1, UINT8_MAX) : 1;
}

/// One of a problem's operands, as an instance takes it.
struct Placing {
    Operand operand;
    int dtype, rows;
    int reached_rows;  ///< from a tile's first row to its last, which with SwiGLU lies among those of "up"
    int copies;        ///< in the batch
    int gathers_from;  ///< as in GemmDesc
};

/// Decides whether an operand is repacked, and makes room for it. Returns false if that would not help.
bool place_operand(const InstanceRow& instance, const Placing& what, int k, WorkspaceLayout& layout,
                   bool& repacks) {
    repacks = false;
    if (instance.loads == Loads::elements || k == 0) return true;
    const Dtype& type = *find_dtype(what.dtype);
    const bool along_k = what.operand.major == Major::k;
    const int lines = along_k ? what.rows : k,
              length = static_cast<int>(type.elements_for(along_k ? k : what.rows));

    // Vector loads add 32-bit offsets to the address of a tile's first line. TMA reaches further than
    // an Operand records, and takes strides below 2^40.
    const auto reaches = [&](int64_t stride, int tile_lines) {
        return instance.loads == Loads::tma
                   ? stride < UINT32_MAX && (tile_lines - 1) * stride < largest_map_stride
                   : (tile_lines - 1) * stride + int64_t{length} * type.bytes < vector_reach;
    };
    const int tile_lines = std::min(lines, along_k ? what.reached_rows : instance.block_tile.k);
    const bool gathers = what.gathers_from != 0;
    repacks =
        what.operand.stride == 0 || !reaches(what.operand.stride, gathers ? what.gathers_from : tile_lines);
    return !repacks ||
           (int64_t{lines} * what.copies <= INT_MAX &&
            reaches(layout.add_packed(lines * what.copies, length, type.bytes).row_stride, tile_lines));
}

/// Fills in what the plan keeps in the workspace.
bool place_in_workspace(const GemmDesc& desc, Plan& plan) {
    const InstanceRow& instance = *plan.instance;
    const Placing a{desc.a,
                    desc.a_dtype,
                    desc.most_rows(),
                    instance.block_tile.m,
                    desc.batched_a ? desc.batches : 1,
                    desc.gathers_from};
    const Placing b{desc.b,
                    desc.b_dtype,
                    desc.n,
                    instance.block_tile.n + (desc.gated ? desc.n / 2 : 0),
                    desc.batched_b ? desc.batches : 1,
                    0};
    WorkspaceLayout layout(nullptr);
    if (!place_operand(instance, a, desc.k, layout, plan.repacks_a)) return false;
    if (desc.has_preshuffled_b()) {
        // It is read where it lies, a whole panel at a time.
        const int rows = round_up(b.reached_rows, PreshuffledFormat::row_multiple);
        if (instance.loads != Loads::elements && int64_t{rows} * desc.b.stride >= vector_reach) return false;
    } else if (!place_operand(instance, b, desc.k, layout, plan.repacks_b)) {
        return false;
    }
    if (plan.tiling.parts > 1 || desc.k == 0) {
        const bool transposed_c = stores_columns(instance);
        const int rows = transposed_c ? desc.n : desc.most_rows();
        if (int64_t{rows} * plan.products > INT_MAX) return false;
        if (desc.k > 0)
            layout.add_partials(plan.tiling.parts, plan.products, rows, transposed_c ? desc.m : desc.n);
    }
    plan.workspace_bytes = layout.bytes();
    return true;
}

/// Each group may end in a tile of a single row.
int rows_of_tiles(const GemmDesc& desc, int tile_rows) {
    const int groups = desc.grouped ? std::min(desc.batches, desc.m) : 1;
    return groups + (desc.most_rows() - groups) / tile_rows;
}

int count_k_tiles(const GemmDesc& desc, const InstanceRow& instance) {
    return std::max(1, ceil_div(desc.k, instance.block_tile.k));
}

bool can_split_in_cluster(const Device& device, const InstanceRow& instance, int splits) {
    const Shape tile = instance.block_tile;
    const int blocks = instance.cluster.m * instance.cluster.n * splits;
    const int64_t ring_bytes = instance.stages * (tile.m * find_dtype(instance.a_dtype)->bytes_for(tile.k) +
                                                  tile.n * find_dtype(instance.b_dtype)->bytes_for(tile.k));
    return instance.loads == Loads::tma && blocks <= max_cluster_blocks && device.clusters[blocks] > 0 &&
           int64_t{tile.m} * tile.n * accumulator_bytes <= ring_bytes;
}

}  // namespace

int blocks_per_unit(const Device& device, const InstanceRow& instance) {
    if (instance.loads == Loads::tma) {
        return specialised_resident_blocks(instance.block_tile, instance.warps.m * instance.warps.n,
                                           instance.shared_bytes);
    }
    if (streams(instance)) return streaming_resident_blocks(instance.threads, instance.shared_bytes);
    // The table does not know a kernel's registers. Twice its accumulators is a fair guess, and a grid
    // that is larger than what fits only queues.
    constexpr int other_registers = 64;
    const int register_file_bytes = (is_amd(instance) ? 512 : 256) << 10;
    const int accumulators = instance.block_tile.m * instance.block_tile.n;
    const int register_bytes = 4 * (2 * accumulators + other_registers * instance.threads);
    return std::max(
        1, std::min(device.unit_shared_bytes / instance.shared_bytes, register_file_bytes / register_bytes));
}

Splits::Splits(const GemmDesc& desc, const Device& device, const InstanceRow& instance) {
    const int k_tiles = count_k_tiles(desc, instance), demanded = std::min(desc.split_k, k_tiles);
    add({1, std::max(1, demanded)});
    // Groups take no launch to add their parts, and a batch-invariant product runs in one order.
    if (desc.batch_invariant || (desc.has_counts() && demanded == 0 && !desc.keeps_partials)) return;

    // A block that reduces split-K within its cluster can take no further tile.
    for (int splits = 2;
         splits <= std::min(max_cluster_blocks, k_tiles) && desc.schedule != TILECAST_SCHEDULE_PERSISTENT;
         ++splits) {
        if ((demanded == splits || (demanded == 0 && !desc.has_counts())) &&
            can_split_in_cluster(device, instance, splits))
            add({splits, 1});
    }
    if (demanded > 0) return;

    // Through the workspace: as many parts as fill the device, or half of it.
    const Shape tile = instance.block_tile, cluster = instance.cluster;
    const int64_t tiles =
        int64_t{rows_of_tiles(desc, tile.m * cluster.m)} * ceil_div(desc.n, tile.n * cluster.n);
    if (tiles > device.units) return;
    const auto filling = static_cast<int>(
        std::min<int64_t>(device.clusters[cluster.m * cluster.n] / tiles / desc.products(), k_tiles));
    for (const int parts : {filling, filling / 2}) {
        if (parts > 1) add({1, parts});
    }
}

bool make_plan(const GemmDesc& desc, const TargetRow& target, const InstanceRow& instance, Split split,
               Plan& plan) {
    const int tile_rows = instance.block_tile.m * instance.cluster.m,
              tile_columns = instance.block_tile.n * instance.cluster.n;
    const int k_tiles = count_k_tiles(desc, instance), splits = split.in_cluster * split.parts;
    plan = {.target = &target,
            .instance = &instance,
            .tiling = {.tiles_m = rows_of_tiles(desc, tile_rows),
                       .tiles_n = ceil_div(desc.n, tile_columns),
                       .band = 0,
                       .split_k_tiles = k_tiles / splits,
                       .longer_splits = k_tiles % splits,
                       .parts = split.parts,
                       .cluster_split = split.in_cluster,
                       .clusters = 0,
                       .keeps_k_order = desc.batch_invariant,
                       .lead_k_tiles = 0,
                       .chiplets = 1},
            .products = desc.products(),
            // Only the TMA pipeline overlaps one tile with the next, and so gains by persisting.
            // Groups may have far fewer tiles than a grid must allow for, but a streaming block finds its own
            // at once.
            .persistent = desc.schedule == TILECAST_SCHEDULE_AUTO
                              ? (instance.loads == Loads::tma || (desc.has_counts() && !streams(instance))) &&
                                    split.in_cluster == 1
                              : desc.schedule == TILECAST_SCHEDULE_PERSISTENT,
            .transposes = false,
            .repacks_a = false,
            .repacks_b = false,
            .workspace_bytes = 0};
    if (static_cast<double>(plan.tiling.tiles_m) * plan.tiling.tiles_n * split.parts * plan.products *
            plan.cluster_blocks() >
        INT_MAX)
        return false;

    // AMD counts a grid's threads in 32 bits.
    if (desc.schedule == TILECAST_SCHEDULE_AUTO && split.in_cluster == 1 &&
        plan.works() * instance.threads > UINT32_MAX)
        plan.persistent = true;

    return place_in_workspace(desc, plan);
}

void lay_out_grid(const Device& device, Plan& plan) {
    const InstanceRow& instance = *plan.instance;
    Tiling& tiling = plan.tiling;
    const int running = device.clusters[plan.cluster_blocks()] * blocks_per_unit(device, instance);
    tiling.clusters =
        static_cast<int>(plan.persistent ? std::min<int64_t>(plan.works(), running) : plan.works());
    tiling.chiplets = count_chiplets(device, *plan.target);
    tiling.band = choose_band(tiling.tiles_m, instance.block_tile.m * instance.cluster.m,
                              instance.block_tile.n * instance.cluster.n,
                              running / std::max<int>(tiling.parts, tiling.chiplets));
}

}  // namespace tilecast::TILECAST_BACKEND
