#include "ops/gemm/tma.hpp"

#include "common/dtype.hpp"
#include "common/message.hpp"
#include "ops/gemm/select/gemm_desc.hpp"

namespace tilecast::TILECAST_BACKEND {
namespace {

/// How TMA loads an operand.
struct Tiles {
    Major major;
    int rows, depth;
    int sharers;   ///< blocks that share a tile by multicast
    bool grouped;  ///< TmaRows::whole_slabs: a group may end inside the matrix
    bool preshuffled;
};

/// Collects the tensors of one launch: one for each map of OperandMaps that its kernel reads.
class Tensors {
public:
    explicit Tensors(const GemmArguments& gemm) : gemm_(gemm) {}

    void add(const GemmOperand& operand, const Tiles& tiles, OperandMaps& maps) {
        if (tiles.major == Major::mn) {
            add_boxes(operand, tiles.major, tiles.depth / tiles.sharers, box_row_bytes, maps.whole);
            return;
        }
        const int slab = tiles.rows / tiles.sharers, rest = operand.rows % slab;
        const int box_bytes = smaller(tiles.depth * operand.element_bytes, box_row_bytes);
        const auto add_rows = [&](int rows, TensorMap& map) {
            tiles.preshuffled ? add_chunks(operand, rows, map)
                              : add_boxes(operand, tiles.major, rows, box_bytes, map);
        };
        if (operand.rows >= slab || tiles.grouped) add_rows(slab, maps.whole);
        if (rest != 0 && !tiles.grouped) add_rows(rest, maps.edge);
    }

    /// Returns whether TMA can store this C.
    bool add_c(OutputBoxes boxes, TensorMap& map) {
        const Matrix& c = gemm_.c;
        if (!c.has_aligned_rows() || c.columns < boxes.strip ||
            larger(c.row_stride, c.batch_stride) >= largest_map_stride)
            return false;
        const uint64_t strip_bytes = int64_t{boxes.strip} * c.element_bytes, row_stride = c.row_stride,
                       batch_stride = c.batch_stride;
        const uint32_t strip = boxes.strip, strips = c.columns / boxes.strip, rows = c.rows;
        const uint16_t box_width = boxes.columns, box_height = boxes.rows;
        const TensorLayout layout{{strip_bytes, row_stride, batch_stride},
                                  {strip, strips, rows, batches_of(c)},
                                  {box_width, 1, box_height, 1},
                                  4,
                                  c.element_bytes};
        tensors_[count_++] = {layout, c.data, &map};
        return true;
    }

    tilecast_status encode() const { return gpu::encode_tensor_maps({tensors_, count_}); }

private:
    void add_boxes(const GemmOperand& operand, Major major, int box_rows, int box_bytes, TensorMap& map) {
        const Matrix lines = operand.lines(major);
        const uint16_t sides = operand.gate_rows != 0 ? 2 : 1;
        const uint32_t columns = lines.columns, rows = lines.rows / sides;
        const uint64_t row_stride = lines.row_stride, batch_stride = lines.batch_stride;
        const uint16_t box_width = box_bytes / lines.element_bytes, box_height = box_rows / sides;
        const TensorLayout plain{
            {row_stride}, {columns, rows}, {box_width, box_height}, 2, lines.element_bytes};
        const TensorLayout batched{{operand.gate_rows * row_stride, row_stride, batch_stride},
                                   {columns, sides, rows, batches_of(lines)},
                                   {box_width, sides, box_height, 1},
                                   4,
                                   lines.element_bytes};
        tensors_[count_++] = {gemm_.is_batched ? batched : plain, lines.data, &map};
    }

    /// A box is the same chunk of several panels. The first dimension spans a whole panel, so it overlaps the
    /// second.
    void add_chunks(const GemmOperand& b, int box_rows, TensorMap& map) {
        constexpr uint16_t panel_rows = PreshuffledFormat{LaneOrder::words}.panel_rows();
        constexpr uint16_t lines = panel_rows * PreshuffledFormat::chunk_row_bytes / box_row_bytes;
        const uint32_t length = panel_rows * b.columns, panels = b.rows / panel_rows;
        const uint64_t panel_stride = panel_rows * b.row_stride, batch_stride = b.batch_stride;
        const uint16_t box_width = box_row_bytes / b.element_bytes, box_panels = box_rows / panel_rows;
        const TensorLayout layout{{box_row_bytes, panel_stride, batch_stride},
                                  {length, lines, panels, batches_of(b)},
                                  {box_width, lines, box_panels, 1},
                                  4,
                                  b.element_bytes};
        tensors_[count_++] = {layout, b.data, &map};
    }

    uint32_t batches_of(const Matrix& matrix) const {
        return matrix.batch_stride != 0 ? gemm_.batch.count : 1;
    }

    const GemmArguments& gemm_;
    MappedTensor tensors_[5];
    size_t count_ = 0;
};

}  // namespace

tilecast_status launch_with_tensor_maps(const InstanceRow& instance, Grid grid, const GemmArguments& gemm,
                                        void* stream) {
    TmaGemmArguments arguments{{}, {}, {}, gemm};
    const Shape tile = instance.block_tile, cluster = instance.cluster;
    const auto b_depth = static_cast<int>(find_dtype(instance.b_dtype)->elements_for(tile.k));
    Tensors tensors(gemm);
    tensors.add(gemm.a, {a_major(instance), tile.m, tile.k, cluster.n, gemm.batch.is_grouped(), false},
                arguments.a);
    tensors.add(gemm.b, {b_major(instance), tile.n, b_depth, cluster.m, false, takes_preshuffled_b(instance)},
                arguments.b);
    if (!instance.direct && gemm.tiling.parts * gemm.tiling.cluster_split == 1 &&
        !is_gated(gemm.fusion.activation)) {
        const int width = is_swapped(instance) ? instance.warp_tile.m : instance.warp_tile.n;
        arguments.gemm.has_c_map = tensors.add_c(
            OutputBoxes::of(width, is_swapped(instance) != stores_columns(instance)), arguments.c);
    }
    TILECAST_TRY(tensors.encode());
    return gpu::launch(instance, grid, &arguments, stream);
}

}  // namespace tilecast::TILECAST_BACKEND
