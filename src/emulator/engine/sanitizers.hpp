// What AddressSanitizer and ThreadSanitizer must be told about fibres. Without them, all of this is empty.
#pragma once

#include <cstddef>

#if defined(__has_feature)
#define TILECAST_HAS_FEATURE(name) __has_feature(name)
#else
#define TILECAST_HAS_FEATURE(name) 0
#endif

#if defined(__SANITIZE_ADDRESS__) || TILECAST_HAS_FEATURE(address_sanitizer)
#define TILECAST_ASAN
#include <sanitizer/asan_interface.h>
#endif
#if defined(__SANITIZE_THREAD__) || TILECAST_HAS_FEATURE(thread_sanitizer)
#define TILECAST_TSAN
#include <sanitizer/tsan_interface.h>
#endif

namespace tilecast::emulator::sanitizer {

struct Stack {
    const void* bottom = nullptr;
    size_t bytes = 0;
};

/// Names the stack that is about to be used, and gives the one that was.
inline Stack change_stack([[maybe_unused]] Stack next) {
    Stack previous;
#ifdef TILECAST_ASAN
    void* fake_stack = nullptr;
    __sanitizer_start_switch_fiber(&fake_stack, next.bottom, next.bytes);
    __sanitizer_finish_switch_fiber(fake_stack, &previous.bottom, &previous.bytes);
#endif
    return previous;
}

/// Clears the marks left by frames that never returned.
inline void forget_frames([[maybe_unused]] Stack stack) {
#ifdef TILECAST_ASAN
    __asan_unpoison_memory_region(stack.bottom, stack.bytes);
#endif
}

/// ThreadSanitizer lists the calls that have not returned, and those of fibres would in time overflow the
/// list. While this lives, they go on one that is thrown away.
#ifdef TILECAST_TSAN
class ScratchCallList {
public:
    [[gnu::always_inline]] ScratchCallList() { __tsan_switch_to_fiber(scratch_, 0); }
    [[gnu::always_inline]] ~ScratchCallList() {
        __tsan_switch_to_fiber(home_, 0);
        __tsan_destroy_fiber(scratch_);
    }

private:
    void* home_ = __tsan_get_current_fiber();
    void* scratch_ = __tsan_create_fiber(0);
};
#else
class ScratchCallList {};
#endif

}  // namespace tilecast::emulator::sanitizer
