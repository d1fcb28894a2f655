#include "cuda/tensor_map.hpp"

#include <cuda.h>

#include <atomic>
#include <cstring>

#include "cuda/check.hpp"

namespace tilecast::TILECAST_BACKEND::gpu {
namespace {

using Encode = decltype(&cuTensorMapEncodeTiled);

/// The encoder belongs to the driver. Reaching it through the runtime spares users a link to libcuda.
tilecast_status find_encoder(Encode& encode) {
    static std::atomic<void*> found;
    void* address = found.load(std::memory_order_relaxed);
    if (address == nullptr) {
        constexpr const char* name = "cuTensorMapEncodeTiled";
#if CUDART_VERSION >= 12050
        constexpr unsigned first_version = 12000;
        const cudaError_t error =
            cudaGetDriverEntryPointByVersion(name, &address, first_version, cudaEnableDefault, nullptr);
#else
        const cudaError_t error = cudaGetDriverEntryPoint(name, &address, cudaEnableDefault, nullptr);
#endif
        TILECAST_TRY(check("finding the driver's entry point", error));
        if (address == nullptr)
            return fail(TILECAST_RUNTIME_ERROR, "the driver lacks cuTensorMapEncodeTiled");
        found.store(address, std::memory_order_relaxed);
    }
    encode = reinterpret_cast<Encode>(address);
    return TILECAST_SUCCESS;
}

/// For swizzled boxes of `box_rows` by box_row_bytes.
tilecast_status make_tensor_map(const Matrix& matrix, int box_rows, TensorMap& map) {
    Encode encode = nullptr;
    TILECAST_TRY(find_encoder(encode));
    const cuuint64_t sizes[] = {static_cast<cuuint64_t>(matrix.columns),
                                static_cast<cuuint64_t>(matrix.rows)};
    const cuuint64_t strides[] = {static_cast<cuuint64_t>(matrix.row_stride)};
    const cuuint32_t box[] = {static_cast<cuuint32_t>(box_row_bytes / matrix.element_bytes),
                              static_cast<cuuint32_t>(box_rows)};
    const cuuint32_t element_steps[] = {1, 1};
    CUtensorMap encoded;
    // Promoting fetches to 256 bytes gains nothing, and costs a tenth where rows straddle cache lines.
    const auto try_to_encode = [&] {
        return encode(&encoded, CU_TENSOR_MAP_DATA_TYPE_UINT16, 2, matrix.data, sizes, strides, box,
                      element_steps, CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
                      CU_TENSOR_MAP_L2_PROMOTION_L2_128B, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    };
    CUresult result = try_to_encode();
    if (result == CUDA_ERROR_INVALID_CONTEXT) {
        // The driver wants a current context, which a thread lacks until the runtime first needs one.
        int ordinal = 0;
        TILECAST_TRY(check("cudaGetDevice", cudaGetDevice(&ordinal)));
        TILECAST_TRY(check("cudaSetDevice", cudaSetDevice(ordinal)));
        result = try_to_encode();
    }
    if (result != CUDA_SUCCESS)
        return fail(TILECAST_RUNTIME_ERROR, "cuTensorMapEncodeTiled failed with error %d", result);
    static_assert(sizeof(map) == sizeof(encoded));
    std::memcpy(&map, &encoded, sizeof(map));
    return TILECAST_SUCCESS;
}

}  // namespace

tilecast_status make_operand_maps(const Matrix& operand, Major major, int tile_rows, int tile_depth,
                                  int sharers, OperandMaps& maps) {
    if (major == Major::mn) return make_tensor_map(operand.transposed(), tile_depth / sharers, maps.whole);
    const int slab = tile_rows / sharers;
    if (operand.rows >= slab) TILECAST_TRY(make_tensor_map(operand, slab, maps.whole));
    return operand.rows % slab == 0 ? TILECAST_SUCCESS
                                    : make_tensor_map(operand, operand.rows % slab, maps.edge);
}

}  // namespace tilecast::TILECAST_BACKEND::gpu
