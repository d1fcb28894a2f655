// Launches a HipKernel. A device loads a source file's code as a module when it first runs a kernel of it, so
// no other GPU has to suit the library. HIP allows that while a stream is being captured.
//
// Modules are never unloaded: a graph may still hold their kernels, and HIP may be gone before our
// destructors.
#pragma once

#include <hip/hip_runtime_api.h>
#include <tilecast/arch/amd/hip_kernel.hpp>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <mutex>
#include <new>
#include <string_view>

namespace tilecast::hip_modules {

/// That of Debian 13 and Ubuntu 24.04. cmake/backend/hip_runtime.cmake reads this line.
inline constexpr int oldest_major = 5, oldest_minor = 7;

/// Of the last call to the runtime.
struct Outcome {
    const char* call;
    hipError_t error;
};

/// Null if the device has nothing in the list. It takes no lock.
template <class Handle>
Handle find(const arch::Loaded* const& list, int device) {
    const arch::Loaded* loaded = __atomic_load_n(&list, __ATOMIC_ACQUIRE);
    while (loaded != nullptr && loaded->device != device) loaded = loaded->next;
    return loaded != nullptr ? static_cast<Handle>(loaded->handle) : nullptr;
}

/// Finds the device's handle, or adds the one that `load` gives. One thread at a time may call it.
template <class Handle, class Load>
hipError_t find_or_load(const arch::Loaded*& list, int device, Handle& handle, Load load) {
    handle = find<Handle>(list, device);
    if (handle != nullptr) return hipSuccess;
    if (const hipError_t error = load(); error != hipSuccess) return error;
    const auto* const loaded = new (std::nothrow) arch::Loaded{device, handle, list};
    if (loaded == nullptr) return hipErrorOutOfMemory;
    __atomic_store_n(&list, loaded, __ATOMIC_RELEASE);
    return hipSuccess;
}

/// Zero if the bundle is compressed. After its magic, a bundle has the number of its entries, and for each
/// an offset, a size, and a name with its length ahead.
inline size_t bundle_bytes(const char* image) {
    constexpr std::string_view magic = "__CLANG_OFFLOAD_BUNDLE__";
    if (std::strncmp(image, magic.data(), magic.size()) != 0) return 0;
    const char* at = image + magic.size();
    const auto next = [&at] {
        uint64_t number = 0;
        std::memcpy(&number, at, sizeof number);
        at += sizeof number;
        return number;
    };
    uint64_t end = 0;
    for (uint64_t left = next(); left > 0; --left) {
        const uint64_t offset = next(), size = next(), length = next();
        end = std::max(end, offset + size);
        at += length;
    }
    return end;
}

/// Given an address in a mapped file, HIP 6 opens that file again by its path. That fails once the library
/// has been rebuilt or deleted, and for any path with a space. So HIP gets a copy, which the module keeps.
inline hipError_t load_bundle(hipModule_t& module, const void* image) {
    const size_t bytes = bundle_bytes(static_cast<const char*>(image));
    if (bytes == 0) return hipModuleLoadData(&module, image);
    char* const copy = new (std::nothrow) char[bytes];
    if (copy == nullptr) return hipErrorOutOfMemory;
    const hipError_t error = hipModuleLoadData(&module, std::memcpy(copy, image, bytes));
    if (error != hipSuccess) delete[] copy;
    return error;  // NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks)
}

/// `device` is the current one.
inline Outcome load_function(const arch::HipKernel& kernel, int device, hipFunction_t& function) {
    static std::mutex loading;
    const std::scoped_lock lock(loading);
    hipModule_t module = nullptr;
    const auto load_module = [&] { return load_bundle(module, kernel.bundle->image); };
    if (const hipError_t error = find_or_load(kernel.bundle->modules, device, module, load_module);
        error != hipSuccess) {
        return {"hipModuleLoadData", error};
    }
    const auto get_function = [&] { return hipModuleGetFunction(&function, module, kernel.symbol); };
    return {"hipModuleGetFunction", find_or_load(kernel.functions, device, function, get_function)};
}

/// Queues what arch::kernel_address gave, on a stream of the current device. The kernels' shared memory is
/// static, so the launch adds none.
inline Outcome launch(const void* address, unsigned blocks, unsigned threads, void** arguments,
                      hipStream_t stream) {
    const auto& kernel = *static_cast<const arch::HipKernel*>(address);
    if (kernel.bundle->image == nullptr)
        return {"hipLaunchKernel", hipLaunchKernel(kernel.stub, blocks, threads, arguments, 0, stream)};

    int device = 0;
    if (const hipError_t error = hipGetDevice(&device); error != hipSuccess) return {"hipGetDevice", error};
    auto* function = find<hipFunction_t>(kernel.functions, device);
    if (function == nullptr) {
        if (const Outcome loaded = load_function(kernel, device, function); loaded.error != hipSuccess)
            return loaded;
    }
    return {"hipModuleLaunchKernel",
            hipModuleLaunchKernel(function, blocks, 1, 1, threads, 1, 1, 0, stream, arguments, nullptr)};
}

}  // namespace tilecast::hip_modules
