// Through the C++ API: lists the library's instances, and runs by name each one that takes an fp16 product.
#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <vector>

#include <tilecast/tilecast.hpp>

#include "device.h"
#include "my_gemms.h"

namespace {

constexpr int m = 24, n = 16, k = 32;
constexpr uint16_t fp16_one = 0x3c00, fp16_two = 0x4000, fp16_sixty_four = 0x5400;

using Buffer = std::unique_ptr<void, decltype(&device_free)>;

Buffer filled(size_t count, uint16_t value) {
    const std::vector<uint16_t> values(count, value);
    Buffer buffer(device_allocate(count * sizeof value), device_free);
    device_copy(buffer.get(), values.data(), count * sizeof value);
    return buffer;
}

bool all_equal(const Buffer& buffer, size_t count, uint16_t expected) {
    std::vector<uint16_t> values(count);
    device_copy(values.data(), buffer.get(), count * sizeof expected);
    return std::all_of(values.begin(), values.end(), [=](uint16_t value) { return value == expected; });
}

/// Prints the outcome, and returns whether nothing went wrong.
bool run(const tilecast::Library& library, const char* instance) {
    const Buffer a = filled(m * k, fp16_one), b = filled(n * k, fp16_two), c = filled(m * n, 0);
    tilecast::Problem problem;
    problem.m = m;
    problem.n = n;
    problem.k = k;
    problem.a = a.get();
    problem.b = b.get();
    problem.c = c.get();
    problem.a_dtype = problem.b_dtype = problem.c_dtype = TILECAST_FP16;
    problem.instance = instance;

    const tilecast::Status status = library.gemm(problem);
    if (!status.ok()) {
        // An instance of another data type, layout or target refuses, which is no fault.
        std::printf("%s: %s\n", instance, status.message);
        return status.code == TILECAST_UNSUPPORTED_PROBLEM || status.code == TILECAST_UNSUPPORTED_DEVICE;
    }
    const bool correct = all_equal(c, m * n, fp16_sixty_four);
    std::printf("%s: %s\n", instance, correct ? "correct" : "WRONG");
    return correct;
}

}  // namespace

int main() {
    const tilecast::Library library(my_gemms_library());
    bool passed = true;
    for (size_t index = 0; index < library.instance_count(); ++index) {
        tilecast::Instance instance;
        passed = library.get_instance(index, instance).ok() && run(library, instance.name) && passed;
    }
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
