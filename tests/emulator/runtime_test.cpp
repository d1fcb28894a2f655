// The stand-in for the HIP runtime.
#include "harness.hpp"

#include <tilecast/emulator/testing.hpp>

#include <array>
#include <chrono>
#include <cstdlib>
#include <thread>

namespace tilecast::emulator::test {
namespace {

class EmulatedRuntime : public testing::Test {
    void SetUp() override { ASSERT_EQ(set_devices(""), hipSuccess); }
    void TearDown() override { set_devices(nullptr); }
};

hipDeviceProp_t properties_of(int device) {
    hipDeviceProp_t properties{};
    EXPECT_EQ(hipGetDeviceProperties(&properties, device), hipSuccess);
    return properties;
}

template <int SharedBytes>
struct Idle {
    static constexpr int threads = 64;
    static constexpr int shared_bytes = SharedBytes;
    struct Arguments {};
    static void run(const Arguments& /*arguments*/) {}
};

TEST_F(EmulatedRuntime, HasOneSmallDeviceByDefault) {
    int count = 0;
    ASSERT_EQ(hipGetDeviceCount(&count), hipSuccess);
    EXPECT_EQ(count, 1);
    EXPECT_STREQ(properties_of(0).gcnArchName, "emulator");
    EXPECT_EQ(properties_of(0).multiProcessorCount, 8);
    EXPECT_EQ(hipSetDevice(1), hipErrorInvalidDevice);
    EXPECT_EQ(hipSetDevice(-1), hipErrorInvalidDevice);
}

TEST_F(EmulatedRuntime, HasTheListedDevices) {
    ASSERT_EQ(set_devices("gfx942:304,gfx90a:sramecc+:xnack-,gfx1201:xnack-:32"), hipSuccess);
    EXPECT_STREQ(properties_of(0).gcnArchName, "gfx942");
    EXPECT_STREQ(properties_of(1).gcnArchName, "gfx90a:sramecc+:xnack-");
    EXPECT_EQ(properties_of(1).multiProcessorCount, 8);
    EXPECT_EQ(properties_of(2).multiProcessorCount, 32);
    EXPECT_EQ(properties_of(2).warpSize, 32);
    int units = 0;
    ASSERT_EQ(hipDeviceGetAttribute(&units, hipDeviceAttributeMultiprocessorCount, 0), hipSuccess);
    EXPECT_EQ(units, 304);
}

TEST_F(EmulatedRuntime, ReadsItsDevicesFromTheEnvironment) {
    const auto exit_with_compute_units = [] {
        setenv("TILECAST_EMULATED_DEVICES", "gfx942,gfx90a:104", 1);
        set_devices(nullptr);
        std::_Exit(properties_of(1).multiProcessorCount);
    };
    EXPECT_EXIT(exit_with_compute_units(), testing::ExitedWithCode(104), "");
}

TEST_F(EmulatedRuntime, RefusesAMalformedListOfDevices) {
    for (const char* list :
         {"gfx942:0", "gfx942:", "gfx942:3x", "gfx942:-4", "gfx942,", "sm_90a", "gfx942:99999999999"}) {
        EXPECT_EQ(set_devices(list), hipErrorInvalidValue) << list;
        int count = 1;
        EXPECT_TRUE(says(hipGetErrorString(hipGetDeviceCount(&count)), {"TILECAST_EMULATED_DEVICES"}));
        EXPECT_EQ(count, 0);
    }
    EXPECT_EQ(set_devices("none"), hipErrorNoDevice);
    EXPECT_TRUE(says(launch<Idle<0>>(1, {}), {"no device"}));
}

TEST_F(EmulatedRuntime, KeepsTheDeviceAndTheLastErrorPerThread) {
    ASSERT_EQ(set_devices("gfx942,gfx90a"), hipSuccess);
    ASSERT_EQ(hipSetDevice(1), hipSuccess);
    ASSERT_EQ(hipSetDevice(2), hipErrorInvalidDevice);
    int device = -1;
    std::thread([&] {
        EXPECT_EQ(hipGetDevice(&device), hipSuccess);
        EXPECT_EQ(hipGetLastError(), hipSuccess);
        EXPECT_STREQ(hipGetErrorString(hipErrorInvalidDevice), "invalid device ordinal");
    }).join();
    EXPECT_EQ(device, 0);
    EXPECT_EQ(hipGetDevice(&device), hipSuccess);
    EXPECT_EQ(device, 1);
    EXPECT_EQ(hipPeekAtLastError(), hipErrorInvalidDevice);
    EXPECT_EQ(hipGetLastError(), hipErrorInvalidDevice);
    EXPECT_EQ(hipGetLastError(), hipSuccess);
    EXPECT_STREQ(hipGetErrorString(hipErrorInvalidDevice), "no device 2: the emulator has 2");
}

TEST_F(EmulatedRuntime, GivesAFindingAsALaunchFailure) {
    ASSERT_NE(run<1>([](unsigned) { lds_load<unsigned>(0); }), "");
    EXPECT_STREQ(hipGetErrorName(hipGetLastError()), "hipErrorLaunchFailure");
    EXPECT_EQ(hipDeviceSynchronize(), hipSuccess);
}

TEST_F(EmulatedRuntime, SetsAndCopiesMemory) {
    using Bytes = std::array<char, 6>;
    char* memory = nullptr;
    ASSERT_EQ(hipMalloc(&memory, 6), hipSuccess);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(memory) % 256, 0U);
    EXPECT_EQ(hipMemsetAsync(memory, '.', 6), hipSuccess);
    EXPECT_EQ(hipMemcpy2D(memory, 3, "abcd", 2, 2, 2, hipMemcpyHostToDevice), hipSuccess);
    Bytes back{};
    EXPECT_EQ(hipMemcpyAsync(back.data(), memory, 6, hipMemcpyDeviceToHost), hipSuccess);
    EXPECT_EQ(back, (Bytes{'a', 'b', '.', 'c', 'd', '.'}));
    EXPECT_EQ(hipMemcpy(nullptr, memory, 6, hipMemcpyDefault), hipErrorInvalidValue);
    EXPECT_EQ(hipMemcpy(nullptr, nullptr, 0, hipMemcpyDefault), hipSuccess);
    EXPECT_EQ(hipFree(memory), hipSuccess);
    EXPECT_EQ(hipFree(memory), hipErrorInvalidValue);
    EXPECT_EQ(hipFree(nullptr), hipSuccess);
}

TEST_F(EmulatedRuntime, LendsAllItsMemoryAndNoMore) {
    size_t free = 0;
    size_t total = 0;
    ASSERT_EQ(hipMemGetInfo(&free, &total), hipSuccess);
    EXPECT_GE(total, uint64_t{16} << 30);

    // This is at least all that the host has, so it works only if untouched pages cost nothing.
    char* all = nullptr;
    ASSERT_EQ(hipMalloc(&all, free), hipSuccess);
    EXPECT_EQ(hipMemset(all + free - 1, 7, 1), hipSuccess);
    EXPECT_EQ(all[free - 1], 7);
    void* more = all;
    EXPECT_EQ(hipMalloc(&more, 1), hipErrorOutOfMemory);
    EXPECT_EQ(more, nullptr);
    EXPECT_EQ(hipFree(all), hipSuccess);

    EXPECT_EQ(hipMalloc(&more, SIZE_MAX), hipErrorOutOfMemory);
    EXPECT_TRUE(says(hipGetErrorString(hipErrorOutOfMemory), {std::to_string(free) + " are free"}));
}

TEST_F(EmulatedRuntime, TimesWorkBetweenEvents) {
    hipStream_t stream = nullptr;
    hipEvent_t start = nullptr;
    hipEvent_t stop = nullptr;
    ASSERT_EQ(hipStreamCreate(&stream), hipSuccess);
    ASSERT_EQ(hipEventCreate(&start), hipSuccess);
    ASSERT_EQ(hipEventCreate(&stop), hipSuccess);
    float milliseconds = 0;
    EXPECT_EQ(hipEventRecord(start, stream), hipSuccess);
    EXPECT_EQ(hipEventElapsedTime(&milliseconds, start, stop), hipErrorInvalidHandle);
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    EXPECT_EQ(hipEventRecord(stop, stream), hipSuccess);
    EXPECT_EQ(hipEventSynchronize(stop), hipSuccess);
    EXPECT_EQ(hipEventElapsedTime(&milliseconds, start, stop), hipSuccess);
    EXPECT_GE(milliseconds, 5);
    EXPECT_LT(milliseconds, 5000);
    EXPECT_EQ(hipEventDestroy(start), hipSuccess);
    EXPECT_EQ(hipEventDestroy(stop), hipSuccess);
    EXPECT_EQ(hipStreamDestroy(stream), hipSuccess);
}

TEST_F(EmulatedRuntime, RefusesALaunchThatDoesNotFitItsKernel) {
    const void* kernel = kernel_address<Idle<0>>();
    Idle<0>::Arguments arguments;
    void* list[] = {&arguments};
    EXPECT_EQ(hipLaunchKernel(kernel, 1, 64, list), hipSuccess);
    EXPECT_EQ(hipLaunchKernel(kernel, 1, 128, list), hipErrorInvalidConfiguration);
    EXPECT_EQ(hipLaunchKernel(kernel, 0, 64, list), hipErrorInvalidConfiguration);
    EXPECT_EQ(hipLaunchKernel(kernel, 1U << 26, 64, list), hipErrorInvalidConfiguration);
    EXPECT_EQ(hipLaunchKernel(kernel, dim3(1, 2), 64, list), hipErrorInvalidConfiguration);
    EXPECT_EQ(hipLaunchKernel(kernel, 1, 64, list, 16), hipErrorInvalidConfiguration);
    EXPECT_EQ(hipLaunchKernel(kernel, 1, 64, nullptr), hipErrorInvalidValue);
    EXPECT_EQ(hipLaunchKernel(nullptr, 1, 64, list), hipErrorInvalidDeviceFunction);
}

TEST_F(EmulatedRuntime, LimitsOccupancyByLds) {
    ASSERT_EQ(set_devices("gfx942"), hipSuccess);
    const auto occupancy = [](const void* kernel) {
        int blocks = -1;
        EXPECT_EQ(hipOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, 64, 0), hipSuccess);
        return blocks;
    };
    EXPECT_EQ(occupancy(kernel_address<Idle<0>>()), 2);
    EXPECT_EQ(occupancy(kernel_address<Idle<40'000>>()), 1);
    EXPECT_EQ(occupancy(kernel_address<Idle<70'000>>()), 0);
}

}  // namespace
}  // namespace tilecast::emulator::test
