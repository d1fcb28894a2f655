#include "support/gpu.hpp"

#include <algorithm>
#include <stdexcept>
#include <string_view>

#include "support/text.hpp"
#ifdef TILECAST_SUPPORT_HIP
#include "src/runtime/hip/modules.hpp"
#endif

// The two runtimes differ only in their prefix, as far as this file uses them.
#ifdef TILECAST_SUPPORT_CUDA
#include <cuda_runtime_api.h>
#define GPU(name) cuda##name
using DeviceProperties = cudaDeviceProp;
#else
#include <hip/hip_runtime_api.h>
#define GPU(name) hip##name
using DeviceProperties = hipDeviceProp_t;
#endif

namespace tilecast::support {
namespace {

using NativeStream = GPU(Stream_t);
using NativeEvent = GPU(Event_t);

void check(GPU(Error_t) error, std::string_view action) {
    if (error == GPU(Success)) return;
    static_cast<void>(GPU(GetLastError)());  // or a later call would report it again
    throw std::runtime_error(concat("cannot ", action, ": ", GPU(GetErrorString)(error)));
}

/// Owns a runtime object. A failure to destroy it has no one to go to.
template <auto Destroy, class Native>
Handle own(Native native) {
    return {native, [](void* handle) { static_cast<void>(Destroy(static_cast<Native>(handle))); }};
}

NativeStream native(const Stream& stream) { return static_cast<NativeStream>(stream.get()); }

Handle create_stream() {
    NativeStream stream = nullptr;
    check(GPU(StreamCreate)(&stream), "use the GPU");
    return own<GPU(StreamDestroy)>(stream);
}

Handle create_event() {
    NativeEvent event = nullptr;
    check(GPU(EventCreate)(&event), "create an event");
    return own<GPU(EventDestroy)>(event);
}

Handle allocate(size_t bytes, const std::string& what) {
    void* memory = nullptr;
    if (bytes > 0) {
        check(GPU(Malloc)(&memory, bytes),
              concat("allocate ", gibibytes(static_cast<double>(bytes)), " of device memory for ", what));
    }
    return own<GPU(Free)>(memory);
}

size_t last_cache_bytes(const DeviceProperties& properties) {
#ifdef TILECAST_SUPPORT_HIP
    // HIP does not report the Infinity Cache behind L2, so assume the largest: the MI300's.
    constexpr size_t infinity_cache_bytes = size_t{256} << 20;
    return std::max<size_t>(properties.l2CacheSize, infinity_cache_bytes);
#else
    return properties.l2CacheSize;
#endif
}

}  // namespace

Device device() {
    int index = 0;
    DeviceProperties properties{};
    check(GPU(GetDevice)(&index), "use the GPU");
    check(GPU(GetDeviceProperties)(&properties, index), "query the GPU");
    // A cache does not evict in strict order of age, so it takes more than its size.
    return {properties.name, properties.multiProcessorCount, 2 * last_cache_bytes(properties)};
}

std::string describe_device() {
    if (emulated) return "Device: none. The kernels are emulated on the CPU, and the times are no GPU's.";
    const Device gpu = device();
    return concat("Device: ", gpu.name, ", ", gpu.compute_units, " compute units");
}

Stream::Stream() : handle_(create_stream()) {}

void Stream::synchronize() const { check(GPU(StreamSynchronize)(native(*this)), "finish the GPU's work"); }

void Stream::fill(void* memory, uint8_t byte, size_t bytes) const {
    if (bytes > 0) check(GPU(MemsetAsync)(memory, byte, bytes, native(*this)), "fill device memory");
}

void Stream::upload(void* to_device, const void* from_host, size_t bytes) const {
    if (bytes > 0) {
        check(GPU(MemcpyAsync)(to_device, from_host, bytes, GPU(MemcpyHostToDevice), native(*this)),
              "copy to the GPU");
    }
    synchronize();
}

void Stream::download(void* to_host, const void* from_device, size_t bytes) const {
    if (bytes > 0) {
        check(GPU(MemcpyAsync)(to_host, from_device, bytes, GPU(MemcpyDeviceToHost), native(*this)),
              "copy from the GPU");
    }
    synchronize();
}

void Stream::launch(const void* kernel, int64_t blocks, int threads, void* argument) const {
    if (blocks == 0) return;
    const dim3 grid{static_cast<unsigned>(blocks), 1, 1};
    const dim3 block{static_cast<unsigned>(threads), 1, 1};
#ifdef TILECAST_SUPPORT_HIP
    check(hip_modules::launch(kernel, grid.x, block.x, &argument, native(*this)).error, "launch a kernel");
#else
    check(GPU(LaunchKernel)(kernel, grid, block, &argument, 0, native(*this)), "launch a kernel");
#endif
}

DeviceBuffer::DeviceBuffer(size_t bytes, const std::string& what)
    : handle_(allocate(bytes, what)), bytes_(bytes) {}

Event::Event() : handle_(create_event()) {}

void Event::record(const Stream& stream) const {
    check(GPU(EventRecord)(static_cast<NativeEvent>(handle_.get()), native(stream)), "record an event");
}

double Event::microseconds_since(const Event& start) const {
    auto* const stop = static_cast<NativeEvent>(handle_.get());
    float milliseconds = 0;
    check(GPU(EventSynchronize)(stop), "finish the GPU's work");
    check(GPU(EventElapsedTime)(&milliseconds, static_cast<NativeEvent>(start.handle_.get()), stop),
          "read the GPU's timer");
    return milliseconds * 1e3;
}

double time_us(const Stream& stream, const std::function<void()>& enqueue) {
    const Event start;
    const Event stop;
    start.record(stream);
    enqueue();
    stop.record(stream);
    return stop.microseconds_since(start);
}

#ifdef TILECAST_SUPPORT_EMULATOR

Graph::Graph(const Stream& /*stream*/, const std::function<void()>& enqueue) : replay_(enqueue) {}

#else

Graph::Graph(const Stream& stream, const std::function<void()>& enqueue) {
    // The global mode is the strictest: it fails if anything allocates or synchronises meanwhile.
    check(GPU(StreamBeginCapture)(native(stream), GPU(StreamCaptureModeGlobal)), "begin a graph capture");
    GPU(Graph_t) graph = nullptr;
    try {
        enqueue();
    } catch (...) {
        static_cast<void>(GPU(StreamEndCapture)(native(stream), &graph));
        const Handle abandoned = own<GPU(GraphDestroy)>(graph);
        throw;
    }
    check(GPU(StreamEndCapture)(native(stream), &graph), "capture a graph");
    const Handle captured = own<GPU(GraphDestroy)>(graph);
    GPU(GraphExec_t) executable = nullptr;
    check(GPU(GraphInstantiateWithFlags)(&executable, graph, 0), "instantiate a graph");
    const std::shared_ptr<void> owner = own<GPU(GraphExecDestroy)>(executable);
    replay_ = [owner, executable, queue = native(stream)] {
        check(GPU(GraphLaunch)(executable, queue), "replay a graph");
    };
}

#endif

}  // namespace tilecast::support
