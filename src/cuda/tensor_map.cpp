#include "cuda/tensor_map.hpp"

#include <cstring>

#include "cuda/driver.hpp"
#include "cuda/hash.hpp"
#include "dispatch/cache.hpp"

namespace tilecast::TILECAST_BACKEND::gpu {
namespace {

/// All that a map says of a matrix but its address. A model's layers repeat a few of these.
struct Geometry {
    int64_t row_stride;
    int rows, columns, element_bytes;
    int16_t box_rows, box_bytes;

    bool operator==(const Geometry&) const = default;
};

constinit Cache<Geometry, CUtensorMap, 1024> encoded_maps;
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
    const cuuint64_t sizes[] = {static_cast<cuuint64_t>(geometry.columns),
                                static_cast<cuuint64_t>(geometry.rows)};
    const cuuint64_t strides[] = {static_cast<cuuint64_t>(geometry.row_stride)};
    const cuuint32_t box[] = {static_cast<cuuint32_t>(geometry.box_bytes / geometry.element_bytes),
                              static_cast<cuuint32_t>(geometry.box_rows)};
    const cuuint32_t element_steps[] = {1, 1};
    // Promoting fetches to 256 bytes gains nothing, and costs a tenth where rows straddle cache lines.
    return encode_tiled(&map, type, 2U, data, sizes, strides, box, element_steps,
                        CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle_of(geometry.box_bytes),
                        CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
}

/// For swizzled boxes of `box_rows` by `box_bytes`.
tilecast_status make_tensor_map(const Matrix& matrix, int box_rows, int box_bytes, TensorMap& map) {
    const Geometry geometry{matrix.row_stride,
                            matrix.rows,
                            matrix.columns,
                            matrix.element_bytes,
                            static_cast<int16_t>(box_rows),
                            static_cast<int16_t>(box_bytes)};
    const size_t hash = hash_of(matrix.row_stride, matrix.rows, matrix.columns, box_rows);
    CUtensorMap encoded;
    if (encoded_maps.find(hash, geometry, encoded)) {
        TILECAST_TRY(replace_address(&encoded, matrix.data));
    } else {
        TILECAST_TRY(encode(geometry, matrix.data, encoded));
        encoded_maps.keep(hash, geometry, encoded);
    }
    static_assert(sizeof(map) == sizeof(encoded));
    std::memcpy(&map, &encoded, sizeof(map));
    return TILECAST_SUCCESS;
}

}  // namespace

tilecast_status make_operand_maps(const Matrix& operand, Major major, int tile_rows, int tile_depth,
                                  int sharers, OperandMaps& maps) {
    TILECAST_TRY(ensure_context());
    if (major == Major::mn)
        return make_tensor_map(operand.transposed(), tile_depth / sharers, box_row_bytes, maps.whole);
    const int slab = tile_rows / sharers,
              box_bytes = smaller(tile_depth * operand.element_bytes, box_row_bytes);
    if (operand.rows >= slab) TILECAST_TRY(make_tensor_map(operand, slab, box_bytes, maps.whole));
    return operand.rows % slab == 0 ? TILECAST_SUCCESS
                                    : make_tensor_map(operand, operand.rows % slab, box_bytes, maps.edge);
}

}  // namespace tilecast::TILECAST_BACKEND::gpu
