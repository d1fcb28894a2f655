// Device memory, which is the host's.
#include "engine/finding.hpp"
#include "engine/pages.hpp"
#include "runtime/devices.hpp"
#include "runtime/errors.hpp"

#include <cstring>
#include <mutex>
#include <unordered_map>
#include <utility>

namespace tilecast::emulator {
namespace {

class Heap {
public:
    void* allocate(size_t bytes) {
        const std::scoped_lock lock(mutex_);
        if (bytes > free_bytes_) {
            throw HipError(hipErrorOutOfMemory, text("out of memory: ", bytes, " bytes asked for, and ",
                                                     free_bytes_, " are free"));
        }
        Pages pages = allocate_pages(bytes);
        void* pointer = pages.get();
        allocations_.emplace(pointer, std::move(pages));
        free_bytes_ -= bytes;
        return pointer;
    }

    void free(void* pointer) {
        const std::scoped_lock lock(mutex_);
        const auto allocation = allocations_.extract(pointer);
        if (!allocation)
            throw HipError(hipErrorInvalidValue, text(pointer, " is not a live allocation of hipMalloc"));
        free_bytes_ += allocation.mapped().get_deleter().bytes;
    }

    size_t free_bytes() {
        const std::scoped_lock lock(mutex_);
        return free_bytes_;
    }

private:
    std::mutex mutex_;
    std::unordered_map<void*, Pages> allocations_;
    size_t free_bytes_ = device_memory_bytes();
};

Heap& heap() {
    static Heap& heap = *new Heap;  // never destroyed: the destructor of a user's static may call hipFree
    return heap;
}

}  // namespace

hipError_t hip::hipMalloc(void** pointer, size_t bytes) {
    return guarded([&] {
        *required(pointer, "pointer") = nullptr;
        current_device();
        if (bytes != 0) *pointer = heap().allocate(bytes);
    });
}

hipError_t hip::hipFree(void* pointer) {
    return guarded([&] {
        if (pointer != nullptr) heap().free(pointer);
    });
}

hipError_t hip::hipMemGetInfo(size_t* free, size_t* total) {
    return guarded([&] {
        *required(total, "total") = current_device().totalGlobalMem;
        *required(free, "free") = heap().free_bytes();
    });
}

hipError_t hip::hipMemcpy(void* to, const void* from, size_t bytes, hipMemcpyKind kind) {
    return hipMemcpy2D(to, bytes, from, bytes, bytes, 1, kind);
}

hipError_t hip::hipMemcpyAsync(void* to, const void* from, size_t bytes, hipMemcpyKind kind,
                               hipStream_t /*stream*/) {
    return hipMemcpy(to, from, bytes, kind);
}

hipError_t hip::hipMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                            size_t height, hipMemcpyKind /*kind*/) {
    return guarded([&] {
        if (width == 0 || height == 0) return;
        if (width > to_pitch || width > from_pitch)
            throw HipError(hipErrorInvalidValue, "a pitch is less than the width");
        auto* target = static_cast<std::byte*>(required(to, "the destination"));
        const auto* source = static_cast<const std::byte*>(required(from, "the source"));
        for (size_t row = 0; row < height; ++row)
            std::memmove(target + row * to_pitch, source + row * from_pitch, width);
    });
}

hipError_t hip::hipMemset(void* to, int value, size_t bytes) {
    return guarded([&] {
        if (bytes != 0) std::memset(required(to, "the destination"), value, bytes);
    });
}

hipError_t hip::hipMemsetAsync(void* to, int value, size_t bytes, hipStream_t /*stream*/) {
    return hipMemset(to, value, bytes);
}

}  // namespace tilecast::emulator
