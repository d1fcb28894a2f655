// A HIP runtime whose GPUs run nothing. It finds, loads and refuses code as CLR 6.4 does (hip_platform.cpp,
// hip_global.cpp, hip_fatbin.cpp and hip_module.cpp), and prints each load and launch.
//
// MOCK_HIP_DEVICES lists the visible GPUs, and MOCK_HIP_VERSION replaces what hipRuntimeGetVersion gives.
// While MOCK_HIP_IS_FULL is set, there is no memory for a module.
#include <hip/hip_runtime_api.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <fstream>
#include <map>
#include <mutex>
#include <sstream>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

struct ihipStream_t {
    int device;
    bool is_capturing;
};
struct ihipModule_t {
    int device;
    std::string_view code_object;
};
struct ihipModuleSymbol_t {
    int device;
    std::string name;
};

namespace {

struct Registered {
    const char* bundle;  ///< null if the runtime refused it
    std::string name;
};

struct Runtime {
    std::vector<std::string> devices;
    std::atomic<bool> has_started = false;
    std::atomic<int> captures = 0;
    std::map<const void*, Registered> kernels;
    std::mutex mutex;  ///< of the two below
    std::deque<ihipModule_t> modules;
    std::deque<ihipModuleSymbol_t> functions;
};

thread_local int current_device = 0;

const char* variable(const char* name, const char* otherwise) {
    const char* const value = std::getenv(name);
    return value != nullptr ? value : otherwise;
}

Runtime& runtime() {
    static Runtime& one = *[] {
        auto* const made = new Runtime;
        std::istringstream list(variable("MOCK_HIP_DEVICES", "gfx942"));
        for (std::string name; std::getline(list, name, ',');) made->devices.push_back(name);
        return made;
    }();
    return one;
}

/// As every function of the API begins.
Runtime& started() {
    runtime().has_started = true;
    return runtime();
}

void guarantee(bool holds, const char* message) {
    if (holds) return;
    std::fprintf(stderr, "mock HIP aborts: %s\n", message);
    std::abort();
}

/// The bundle's code object for a GPU, or nothing.
std::string_view code_object_for(const char* bundle, const std::string& gpu) {
    constexpr std::string_view magic = "__CLANG_OFFLOAD_BUNDLE__";
    guarantee(std::string_view(bundle, magic.size()) == magic, "that is no bundle");
    const char* at = bundle + magic.size();
    const auto next = [&at] {
        uint64_t number = 0;
        std::memcpy(&number, at, sizeof number);
        at += sizeof number;
        return number;
    };
    for (uint64_t left = next(); left > 0; --left) {
        const uint64_t offset = next(), size = next(), length = next();
        if (std::string_view(at, length).ends_with("--" + gpu)) return {bundle + offset, size};
        at += length;
    }
    return {};
}

bool suits_every_gpu(const char* bundle) {
    for (const std::string& gpu : runtime().devices) {
        if (code_object_for(bundle, gpu).empty()) return false;
    }
    return true;
}

/// An image in a mapped file is read from that file, whose name in /proc/self/maps ends at its first space.
bool can_read(const void* image) {
    const auto address = reinterpret_cast<uintptr_t>(image);
    std::ifstream maps("/proc/self/maps");
    for (std::string line; std::getline(maps, line);) {
        uintptr_t start = 0, end = 0;
        std::string skipped, inode, path;
        std::istringstream fields(line);
        (fields >> std::hex >> start).ignore() >> end >> skipped >> skipped >> skipped >> inode >> path;
        if (start <= address && address < end) return inode == "0" || std::ifstream(path).is_open();
    }
    return true;
}

int device_of(hipStream_t stream) { return stream != nullptr ? stream->device : current_device; }

hipError_t queue(const std::string& kernel, unsigned blocks, unsigned threads, void** arguments,
                 hipStream_t stream) {
    if (arguments == nullptr || arguments[0] == nullptr) return hipErrorInvalidValue;
    std::printf("%s on %d: %u x %u of %s\n", stream != nullptr && stream->is_capturing ? "capture" : "launch",
                device_of(stream), blocks, threads, kernel.c_str());
    return hipSuccess;
}

hipError_t unless_capturing() {
    return started().captures > 0 ? hipErrorStreamCaptureUnsupported : hipSuccess;
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
extern "C" {

const void* __hipRegisterFatBinary(const char* const* wrapper) {
    const char* const bundle = wrapper[1];
    // Before HIP starts, a bundle is only noted. Afterwards it is unpacked at once, for all GPUs.
    return !runtime().has_started || suits_every_gpu(bundle) ? bundle : nullptr;
}

void __hipRegisterFunction(const char* bundle, const void* stub, const char* /*function*/, const char* name) {
    runtime().kernels[stub] = {bundle, name};
    if (std::string_view(variable("HIP_ENABLE_DEFERRED_LOADING", "1")) == "0") {
        started();
        guarantee(bundle != nullptr && suits_every_gpu(bundle), "a kernel cannot be loaded on every GPU");
    }
}

void __hipUnregisterFatBinary(const void* /*bundle*/) {}
hipError_t __hipPopCallConfiguration(dim3*, dim3*, size_t*, hipStream_t*) { return hipErrorNotSupported; }

hipError_t hipLaunchKernel(const void* stub, dim3 grid, dim3 block, void** arguments, size_t /*shared*/,
                           hipStream_t stream) {
    const auto found = started().kernels.find(stub);
    if (found == runtime().kernels.end()) return hipErrorInvalidDeviceFunction;
    const auto& [bundle, name] = found->second;
    guarantee(bundle != nullptr, "the kernel's bundle was refused");
    if (code_object_for(bundle, runtime().devices[device_of(stream)]).empty()) return hipErrorNoBinaryForGpu;
    return queue(name, grid.x, block.x, arguments, stream);
}

hipError_t hipModuleLoadData(hipModule_t* module, const void* image) {
    if (std::getenv("MOCK_HIP_IS_FULL") != nullptr) return hipErrorOutOfMemory;
    if (!can_read(image)) return hipErrorFileNotFound;
    const auto code_object =
        code_object_for(static_cast<const char*>(image), started().devices[current_device]);
    if (code_object.empty()) return hipErrorNoBinaryForGpu;
    std::printf("load on %d\n", current_device);
    std::this_thread::sleep_for(std::chrono::milliseconds(20));  // so that other threads arrive meanwhile
    const std::scoped_lock lock(runtime().mutex);
    *module = &runtime().modules.emplace_back(ihipModule_t{current_device, code_object});
    return hipSuccess;
}

hipError_t hipModuleGetFunction(hipFunction_t* function, hipModule_t module, const char* name) {
    guarantee(module->device == current_device, "the module is another device's");
    const std::string descriptor = '\0' + std::string(name) + ".kd" + '\0';
    if (module->code_object.find(descriptor) == std::string_view::npos) return hipErrorNotFound;
    const std::scoped_lock lock(runtime().mutex);
    *function = &runtime().functions.emplace_back(ihipModuleSymbol_t{current_device, name});
    return hipSuccess;
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned blocks, unsigned, unsigned,
                                 unsigned threads, unsigned, unsigned, unsigned, hipStream_t stream,
                                 void** arguments, void**) {
    if (function->device != device_of(stream)) return hipErrorInvalidDevice;
    return queue(function->name, blocks, threads, arguments, stream);
}

hipError_t hipRuntimeGetVersion(int* version) {
    started();
    *version = std::stoi(variable("MOCK_HIP_VERSION", "60443484"));
    return hipSuccess;
}

hipError_t hipGetDevice(int* device) {
    started();
    *device = current_device;
    return hipSuccess;
}

hipError_t hipSetDevice(int device) {
    if (static_cast<size_t>(device) >= started().devices.size()) return hipErrorInvalidDevice;
    current_device = device;
    return hipSuccess;
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t* properties, int device) {
    *properties = {};
    std::snprintf(properties->gcnArchName, sizeof properties->gcnArchName, "%s:xnack-",
                  started().devices.at(device).c_str());
    properties->multiProcessorCount = 48;
    properties->sharedMemPerBlock = 65536;
    return hipSuccess;
}

const char* hipGetErrorString(hipError_t error) {
    return error == hipErrorOutOfMemory ? "out of memory" : "another error";
}

hipError_t hipStreamCreate(hipStream_t* stream) {
    *stream = new ihipStream_t{current_device, false};
    return hipSuccess;
}

hipError_t hipStreamDestroy(hipStream_t stream) {
    delete stream;
    return hipSuccess;
}

hipError_t hipStreamBeginCapture(hipStream_t stream, hipStreamCaptureMode) {
    stream->is_capturing = true;
    ++started().captures;
    return hipSuccess;
}

hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t*) {
    stream->is_capturing = false;
    --started().captures;
    return hipSuccess;
}

hipError_t hipMalloc(void** memory, size_t bytes) {
    *memory = std::calloc(bytes, 1);
    return unless_capturing();
}

hipError_t hipFree(void* memory) {
    std::free(memory);
    return unless_capturing();
}

hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t, hipEvent_t) {
    *milliseconds = 1;
    return hipSuccess;
}

hipError_t hipStreamSynchronize(hipStream_t) { return unless_capturing(); }
hipError_t hipEventSynchronize(hipEvent_t) { return unless_capturing(); }
hipError_t hipMemsetAsync(void*, int, size_t, hipStream_t) { return hipSuccess; }
hipError_t hipMemcpyAsync(void*, const void*, size_t, hipMemcpyKind, hipStream_t) { return hipSuccess; }
hipError_t hipEventCreate(hipEvent_t*) { return hipSuccess; }
hipError_t hipEventDestroy(hipEvent_t) { return hipSuccess; }
hipError_t hipEventRecord(hipEvent_t, hipStream_t) { return hipSuccess; }

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier, readability-inconsistent-declaration-parameter-name)
