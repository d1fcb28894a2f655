// The driver's functions. Reaching them through the runtime spares users a link to libcuda.
#pragma once

#include <cuda.h>

#include <atomic>

#include "runtime/cuda/check.hpp"

namespace tilecast::TILECAST_BACKEND::gpu {

/// `Function` is the type of its address, as CUDA 12.0 declares it.
template <class Function>
class DriverFunction {
public:
    constexpr explicit DriverFunction(const char* name) : name_(name) {}

    tilecast_status find(Function& function) {
        void* address = address_.load(std::memory_order_relaxed);
        if (address == nullptr) {
#if CUDART_VERSION >= 12050
            constexpr unsigned first_version = 12000;
            const cudaError_t error =
                cudaGetDriverEntryPointByVersion(name_, &address, first_version, cudaEnableDefault, nullptr);
#else
            const cudaError_t error = cudaGetDriverEntryPoint(name_, &address, cudaEnableDefault, nullptr);
#endif
            TILECAST_TRY(check("finding the driver's entry point", error));
            if (address == nullptr) return fail(TILECAST_RUNTIME_ERROR, "the driver lacks %s", name_);
            address_.store(address, std::memory_order_relaxed);
        }
        function = reinterpret_cast<Function>(address);
        return TILECAST_SUCCESS;
    }

    template <class... Arguments>
    tilecast_status operator()(Arguments... arguments) {
        Function function = nullptr;
        TILECAST_TRY(find(function));
        const CUresult result = function(arguments...);
        if (result == CUDA_SUCCESS) return TILECAST_SUCCESS;
        return fail(TILECAST_RUNTIME_ERROR, "%s failed with error %d", name_, result);
    }

private:
    const char* name_;
    std::atomic<void*> address_{};
};

/// The driver's functions want a current context, which a thread lacks until the runtime first needs one.
/// Calling one to see it fail would count as an error in a user's run of compute-sanitizer.
inline tilecast_status ensure_context() {
    static constinit DriverFunction<decltype(&cuCtxGetCurrent)> get_current("cuCtxGetCurrent");
    CUcontext context = nullptr;
    TILECAST_TRY(get_current(&context));
    if (context != nullptr) return TILECAST_SUCCESS;
    int ordinal = 0;
    TILECAST_TRY(check("cudaGetDevice", cudaGetDevice(&ordinal)));
    return check("cudaSetDevice", cudaSetDevice(ordinal));
}

}  // namespace tilecast::TILECAST_BACKEND::gpu
