// The message of each thread's last failure.
#pragma once

#include <tilecast/table.hpp>

#include <new>

namespace tilecast::TILECAST_BACKEND {

/// Records the message, formatted as by printf, and returns `status`.
[[gnu::format(printf, 2, 3), gnu::cold]] tilecast_status fail(tilecast_status status, const char* format,
                                                              ...);

/// Continues the message of the last fail().
[[gnu::format(printf, 1, 2), gnu::cold]] void add_to_message(const char* format, ...);

/// Ends the message of the last fail() with the names of the library's targets.
void add_targets_to_message(const tilecast_library& library);

const char* last_message();

/// For the few steps that allocate host memory, in an API that never throws.
template <class Step>
tilecast_status with_host_memory(const Step& step) {
#ifdef __cpp_exceptions
    try {
        return step();
    } catch (const std::bad_alloc&) {
        return fail(TILECAST_RUNTIME_ERROR, "out of host memory");
    }
#else
    return step();
#endif
}

}  // namespace tilecast::TILECAST_BACKEND

/// Returns from the calling function if `call` fails.
#define TILECAST_TRY(call)                                                                 \
    do {                                                                                   \
        if (const tilecast_status tried = (call); tried != TILECAST_SUCCESS) return tried; \
    } while (false)
