#include "tests/dispatch/spin_kernel.hpp"

namespace tilecast::support {
namespace {

__device__ uint64_t now_ns() {
    uint64_t time = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
}

__global__ void spin(volatile SpinSignals* signals, uint64_t patience_ns) {
    constexpr unsigned nap_ns = 20000;
    const uint64_t start = now_ns();
    signals->started[blockIdx.x] = 1;
    __threadfence_system();
    while (signals->released == 0) {
        if (now_ns() - start > patience_ns) {
            signals->expired = 1;
            __threadfence_system();  // the host knows before anything else runs here
            return;
        }
        __nanosleep(nap_ns);
    }
}

}  // namespace

const void* spin_kernel() { return reinterpret_cast<const void*>(&spin); }

}  // namespace tilecast::support
