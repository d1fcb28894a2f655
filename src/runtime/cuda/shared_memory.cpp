#include "runtime/cuda/shared_memory.hpp"

#include "common/cache.hpp"
#include "runtime/cuda/driver.hpp"

namespace tilecast::TILECAST_BACKEND::gpu {
namespace {

/// A permission ends with its context, as at cudaDeviceReset. The next context has the same device and may
/// have the same handle, but an id is never used again.
struct LoadedKernel {
    const void* kernel;
    unsigned long long context_id;
};

constinit Cache<LoadedKernel, int, 2048, hash_of_bytes<LoadedKernel>> allowed_bytes;
constinit DriverFunction<decltype(&cuCtxGetId)> context_id("cuCtxGetId");

tilecast_status ask_runtime(const void* kernel, int bytes) {
    return check("cudaFuncSetAttribute",
                 cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
}

}  // namespace

tilecast_status allow_shared_memory(const void* kernel, int bytes) {
    constexpr int allowed_anyway = 48 << 10;
    if (bytes <= allowed_anyway) return TILECAST_SUCCESS;

    TILECAST_TRY(ensure_context());
    decltype(&cuCtxGetId) get_id = nullptr;
    TILECAST_TRY(context_id.find(get_id));
    LoadedKernel key{kernel, 0};
    // After a reset the context is dead until the runtime next needs one.
    if (get_id(nullptr, &key.context_id) != CUDA_SUCCESS) return ask_runtime(kernel, bytes);

    int allowed = 0;
    if (allowed_bytes.find(key, allowed) && allowed >= bytes) return TILECAST_SUCCESS;
    TILECAST_TRY(ask_runtime(kernel, bytes));
    allowed_bytes.keep(key, bytes);
    return TILECAST_SUCCESS;
}

}  // namespace tilecast::TILECAST_BACKEND::gpu
