#include "device.h"

#include <cstdio>
#include <cstdlib>

#ifdef USE_CUDA
#include <cuda_runtime_api.h>
#define GPU(name) cuda##name
#else
#include <hip/hip_runtime_api.h>
#define GPU(name) hip##name
#endif

namespace {

void check(GPU(Error_t) error) {
    if (error == GPU(Success)) return;
    std::fprintf(stderr, "the GPU runtime failed: %s\n", GPU(GetErrorString)(error));
    std::exit(EXIT_FAILURE);
}

}  // namespace

void* device_allocate(size_t bytes) {
    void* memory = nullptr;
    if (bytes > 0) check(GPU(Malloc)(&memory, bytes));
    return memory;
}

void device_free(void* memory) { check(GPU(Free)(memory)); }

void device_copy(void* to, const void* from, size_t bytes) {
    check(GPU(Memcpy)(to, from, bytes, GPU(MemcpyDefault)));
}
