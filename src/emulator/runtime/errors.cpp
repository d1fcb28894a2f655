#include "runtime/errors.hpp"

#include "engine/finding.hpp"

#include <cstdio>
#include <new>
#include <utility>

namespace tilecast::emulator {
namespace {

struct ErrorText {
    hipError_t code;
    const char* name;
    const char* meaning;
};

constexpr ErrorText unknown{hipErrorUnknown, "hipErrorUnknown", "unknown error"};
constexpr ErrorText error_texts[] = {
    {hipSuccess, "hipSuccess", "no error"},
    {hipErrorInvalidValue, "hipErrorInvalidValue", "invalid argument"},
    {hipErrorOutOfMemory, "hipErrorOutOfMemory", "out of memory"},
    {hipErrorInvalidConfiguration, "hipErrorInvalidConfiguration", "invalid launch configuration"},
    {hipErrorInvalidDeviceFunction, "hipErrorInvalidDeviceFunction", "invalid device function"},
    {hipErrorNoDevice, "hipErrorNoDevice", "no device"},
    {hipErrorInvalidDevice, "hipErrorInvalidDevice", "invalid device ordinal"},
    {hipErrorInvalidHandle, "hipErrorInvalidHandle", "invalid resource handle"},
    {hipErrorLaunchFailure, "hipErrorLaunchFailure", "launch failure"},
};

const ErrorText& text_of(hipError_t error) {
    for (const ErrorText& entry : error_texts) {
        if (entry.code == error) return entry;
    }
    return unknown;
}

/// hipGetLastError clears the first of these, but the report must outlast that.
thread_local hipError_t last_error = hipSuccess;
thread_local hipError_t reported_error = hipSuccess;
/// Of a fixed size, so that recording an error cannot fail.
thread_local char last_report[2048];

hipError_t record(hipError_t error, const char* message) {
    static_cast<void>(std::snprintf(last_report, sizeof(last_report), "%s", message));
    reported_error = error;
    last_error = error;
    return error;
}

}  // namespace

hipError_t record_error() noexcept {
    try {
        throw;
    } catch (const HipError& error) {
        return record(error.code, error.what());
    } catch (const Finding& finding) {
        return record(hipErrorLaunchFailure, finding.what());
    } catch (const std::bad_alloc&) {
        return record(hipErrorOutOfMemory, "out of memory on the emulator's host");
    } catch (const std::exception& error) {
        return record(hipErrorUnknown, error.what());
    } catch (...) {
        return record(hipErrorUnknown, unknown.meaning);
    }
}

hipError_t hip::hipGetLastError() { return std::exchange(last_error, hipSuccess); }

hipError_t hip::hipPeekAtLastError() { return last_error; }

const char* hip::hipGetErrorName(hipError_t error) { return text_of(error).name; }

const char* hip::hipGetErrorString(hipError_t error) {
    return error != hipSuccess && error == reported_error ? last_report : text_of(error).meaning;
}

}  // namespace tilecast::emulator
