// Streams and events. Work is done when it is submitted, so a stream holds nothing, and an event only a time.
#include <tilecast/emulator/testing.hpp>

#include "runtime/errors.hpp"

#include <atomic>
#include <chrono>

namespace tilecast::emulator {
namespace {

using Clock = std::chrono::steady_clock;

constexpr Clock::time_point never = Clock::time_point::min();

thread_local LaunchLog* launch_log = nullptr;

}  // namespace

LaunchLog::LaunchLog() : outer_(launch_log) { launch_log = this; }

LaunchLog::~LaunchLog() { launch_log = outer_; }

void LaunchLog::add(hipStream_t stream) {
    if (launch_log != nullptr) launch_log->streams_.push_back(stream);
}

struct hip::ihipStream_t {};

struct hip::ihipEvent_t {
    std::atomic<Clock::time_point> time = never;
};

hipError_t hip::hipStreamCreate(hipStream_t* stream) {
    return hipStreamCreateWithFlags(stream, hipStreamDefault);
}

hipError_t hip::hipStreamCreateWithFlags(hipStream_t* stream, unsigned flags) {
    return guarded([&] {
        required(stream, "stream");
        if (flags > hipStreamNonBlocking) throw HipError(hipErrorInvalidValue, "unknown stream flags");
        *stream = new ihipStream_t;
    });
}

hipError_t hip::hipStreamDestroy(hipStream_t stream) {
    return guarded([&] { delete required(stream, "stream", hipErrorInvalidHandle); });
}

hipError_t hip::hipStreamSynchronize(hipStream_t /*stream*/) { return hipDeviceSynchronize(); }

hipError_t hip::hipEventCreate(hipEvent_t* event) {
    return guarded([&] {
        required(event, "event");
        *event = new ihipEvent_t;
    });
}

hipError_t hip::hipEventDestroy(hipEvent_t event) {
    return guarded([&] { delete required(event, "event", hipErrorInvalidHandle); });
}

hipError_t hip::hipEventRecord(hipEvent_t event, hipStream_t /*stream*/) {
    return guarded([&] { required(event, "event", hipErrorInvalidHandle)->time = Clock::now(); });
}

hipError_t hip::hipEventSynchronize(hipEvent_t event) {
    return guarded([&] { required(event, "event", hipErrorInvalidHandle); });
}

hipError_t hip::hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t stop) {
    return guarded([&] {
        const Clock::time_point from = required(start, "start", hipErrorInvalidHandle)->time;
        const Clock::time_point to = required(stop, "stop", hipErrorInvalidHandle)->time;
        if (from == never || to == never)
            throw HipError(hipErrorInvalidHandle, "an event has not been recorded");
        *required(milliseconds, "milliseconds") = std::chrono::duration<float, std::milli>(to - from).count();
    });
}

}  // namespace tilecast::emulator
