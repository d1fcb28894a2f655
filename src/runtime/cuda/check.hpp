// The CUDA runtime's errors as ours.
#pragma once

#include <cuda_runtime_api.h>

#include "common/message.hpp"

namespace tilecast::TILECAST_BACKEND::gpu {

inline tilecast_status check(const char* call, cudaError_t error) {
    if (error == cudaSuccess) return TILECAST_SUCCESS;
    return fail(TILECAST_RUNTIME_ERROR, "%s failed: %s", call, cudaGetErrorString(error));
}

}  // namespace tilecast::TILECAST_BACKEND::gpu
