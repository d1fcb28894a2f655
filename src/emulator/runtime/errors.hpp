// How a call of the HIP stand-in fails: it throws, and `guarded` turns that into HIP's error code.
#pragma once

#include <hip/hip_runtime_api.h>

#include <stdexcept>
#include <string>

namespace tilecast::emulator {

struct HipError : std::runtime_error {
    HipError(hipError_t error, const std::string& message) : std::runtime_error(message), code(error) {}

    hipError_t code;
};

/// Makes the exception in flight this thread's last error.
hipError_t record_error() noexcept;

template <class Call>
hipError_t guarded(Call call) noexcept {
    try {
        call();
        return hipSuccess;
    } catch (...) {
        return record_error();
    }
}

/// `pointer`, which the caller of the API must not have left null.
template <class T>
T* required(T* pointer, const char* name, hipError_t error = hipErrorInvalidValue) {
    if (pointer == nullptr) throw HipError(error, std::string(name) + " is null");
    return pointer;
}

}  // namespace tilecast::emulator
