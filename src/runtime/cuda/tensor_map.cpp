#include "runtime/cuda/tensor_map.hpp"

#include <cstring>

#include "common/cache.hpp"
#include "runtime/cuda/driver.hpp"

namespace tilecast::TILECAST_BACKEND::gpu {
namespace {

/// All that a map says of a matrix but its address. A model's layers repeat a few of these.
struct Geometry {
    int64_t row_stride, batch_stride;
    int rows, columns, element_bytes;
    int gate_rows, batches;
    int16_t box_rows, box_bytes;
    int64_t dimensions;
};

constinit Cache<Geometry, CUtensorMap, 1024, hash_of_bytes<Geometry>> encoded_maps;
constinit DriverFunction<decltype(&cuTensorMapEncodeTiled)> encode_tiled("cuTensorMapEncodeTiled");
constinit DriverFunction<decltype(&cuTensorMapReplaceAddress)> replace_address("cuTensorMapReplaceAddress");

CUtensorMapSwizzle swizzle_of(int box_bytes) {
    if (box_bytes == 32) return CU_TENSOR_MAP_SWIZZLE_32B;
    return box_bytes == 64 ? CU_TENSOR_MAP_SWIZZLE_64B : CU_TENSOR_MAP_SWIZZLE_128B;
}

tilecast_status encode(const Geometry& geometry, void* data, CUtensorMap& map) {
    // The engine only copies, so the size of an element is all that matters of its type.
    const CUtensorMapDataType type =
        geometry.element_bytes == 1 ? CU_TENSOR_MAP_DATA_TYPE_UINT8 : CU_TENSOR_MAP_DATA_TYPE_UINT16;
    const cuuint64_t columns = geometry.columns, row_stride = geometry.row_stride;
    const cuuint32_t box_columns = geometry.box_bytes / geometry.element_bytes;
    const cuuint32_t sides = geometry.gate_rows != 0 ? 2 : 1;
    cuuint64_t sizes[] = {columns, sides, geometry.rows / sides, static_cast<cuuint64_t>(geometry.batches)};
    cuuint64_t strides[] = {geometry.gate_rows * row_stride, row_stride,
                            static_cast<cuuint64_t>(geometry.batch_stride)};
    cuuint32_t box[] = {box_columns, sides, geometry.box_rows / sides, 1};
    if (geometry.dimensions == 2) {
        sizes[1] = sizes[2];
        strides[0] = strides[1];
        box[1] = box[2];
    }
    const cuuint32_t element_steps[] = {1, 1, 1, 1};
    // Promoting fetches to 256 bytes gains nothing, and costs a tenth where rows straddle cache lines.
    return encode_tiled(&map, type, static_cast<cuuint32_t>(geometry.dimensions), data, sizes, strides, box,
                        element_steps, CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle_of(geometry.box_bytes),
                        CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
}

/// For swizzled boxes of `box_rows` by `box_bytes`.
tilecast_status make_tensor_map(const Input& operand, const Tiles& tiles, int box_rows, int box_bytes,
                                TensorMap& map) {
    const Matrix matrix = operand.lines(tiles.major);
    const Geometry geometry{.row_stride = matrix.row_stride,
                            .batch_stride = matrix.batch_stride,
                            .rows = matrix.rows,
                            .columns = matrix.columns,
                            .element_bytes = matrix.element_bytes,
                            .gate_rows = operand.gate_rows,
                            .batches = matrix.batch_stride != 0 ? tiles.batches : 1,
                            .box_rows = static_cast<int16_t>(box_rows),
                            .box_bytes = static_cast<int16_t>(box_bytes),
                            .dimensions = tiles.layered ? 4 : 2};
    CUtensorMap encoded;
    if (encoded_maps.find(geometry, encoded)) {
        TILECAST_TRY(replace_address(&encoded, matrix.data));
    } else {
        TILECAST_TRY(encode(geometry, matrix.data, encoded));
        encoded_maps.keep(geometry, encoded);
    }
    static_assert(sizeof(map) == sizeof(encoded));
    std::memcpy(&map, &encoded, sizeof(map));
    return TILECAST_SUCCESS;
}

}  // namespace

tilecast_status make_operand_maps(const Input& operand, const Tiles& tiles, OperandMaps& maps) {
    TILECAST_TRY(ensure_context());
    if (tiles.major == Major::mn)
        return make_tensor_map(operand, tiles, tiles.depth / tiles.sharers, box_row_bytes, maps.whole);
    const int slab = tiles.rows / tiles.sharers, rest = operand.rows % slab;
    const int box_bytes = smaller(tiles.depth * operand.element_bytes, box_row_bytes);
    if (operand.rows >= slab || tiles.grouped)
        TILECAST_TRY(make_tensor_map(operand, tiles, slab, box_bytes, maps.whole));
    return rest == 0 || tiles.grouped ? TILECAST_SUCCESS
                                      : make_tensor_map(operand, tiles, rest, box_bytes, maps.edge);
}

}  // namespace tilecast::TILECAST_BACKEND::gpu
