#include "tests/dispatch/occupation.hpp"

#include <cuda_runtime_api.h>

#include <chrono>
#include <new>
#include <stdexcept>
#include <thread>

#include "support/text.hpp"

namespace tilecast::support {
namespace {

constexpr std::chrono::nanoseconds patience = std::chrono::seconds(10);

void check(cudaError_t error) {
    if (error != cudaSuccess)
        throw std::runtime_error(concat("cannot occupy the GPU: ", cudaGetErrorString(error)));
}

int attribute(cudaDeviceAttr name) {
    int ordinal = 0, value = 0;
    check(cudaGetDevice(&ordinal));
    check(cudaDeviceGetAttribute(&value, name, ordinal));
    return value;
}

Handle allocate_signals() {
    void* memory = nullptr;
    check(cudaHostAlloc(&memory, sizeof(SpinSignals), cudaHostAllocMapped));
    return {new (memory) SpinSignals{}, [](void* signals) { static_cast<void>(cudaFreeHost(signals)); }};
}

}  // namespace

Spinners::Spinners() : signals_(allocate_signals()) {}

void Spinners::release() const {
    signals().released = 1;
    static_cast<void>(cudaStreamSynchronize(static_cast<cudaStream_t>(stream_.get())));
}

void Spinners::take(int units, bool as_cluster) const {
    if (units < 1 || units > SpinSignals::most_blocks)
        throw std::runtime_error(concat("cannot occupy ", units, " multiprocessors"));
    const int bytes = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
    cudaLaunchAttribute cluster{};
    cluster.id = cudaLaunchAttributeClusterDimension;
    cluster.val.clusterDim = {static_cast<unsigned>(units), 1, 1};
    const cudaLaunchConfig_t config{dim3(units),
                                    dim3(1),
                                    static_cast<size_t>(bytes),
                                    static_cast<cudaStream_t>(stream_.get()),
                                    &cluster,
                                    as_cluster ? 1U : 0U};
    void* mapped = nullptr;
    check(cudaHostGetDevicePointer(&mapped, signals_.get(), 0));
    uint64_t patience_ns = patience.count();
    void* arguments[] = {static_cast<void*>(&mapped), &patience_ns};
    check(cudaLaunchKernelExC(&config, spin_kernel(), arguments));

    const auto deadline = std::chrono::steady_clock::now() + patience;
    for (int block = 0; block < units; ++block) {
        while (signals().started[block] == 0) {
            if (gave_up() || std::chrono::steady_clock::now() > deadline)
                throw std::runtime_error(concat("the GPU did not run ", units, " spinning blocks at once"));
            std::this_thread::yield();
        }
    }
}

Occupation::Occupation(int spared_units) {
    check(cudaFuncSetAttribute(spin_kernel(), cudaFuncAttributeMaxDynamicSharedMemorySize,
                               attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin)));
    // The GPU starts a cluster only when one group of multiprocessors has room for all of it. What a plain
    // grid leaves free is scattered over the groups, so a cluster keeps the place while the rest fills.
    placeholders_.take(spared_units, attribute(cudaDevAttrClusterLaunch) != 0);
    occupiers_.take(attribute(cudaDevAttrMultiProcessorCount) - spared_units, false);
    placeholders_.release();
}

}  // namespace tilecast::support
