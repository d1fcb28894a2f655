// The message of each thread's last failure.
#pragma once

#include <tilecast/table.hpp>

namespace tilecast::TILECAST_BACKEND {

/// Records the message, formatted as by printf, and returns `status`.
[[gnu::format(printf, 2, 3), gnu::cold]] tilecast_status fail(tilecast_status status, const char* format,
                                                              ...);

/// Continues the message of the last fail().
[[gnu::format(printf, 1, 2), gnu::cold]] void add_to_message(const char* format, ...);

const char* last_message();

}  // namespace tilecast::TILECAST_BACKEND

/// Returns from the calling function if `call` fails.
#define TILECAST_TRY(call)                                                                 \
    do {                                                                                   \
        if (const tilecast_status tried = (call); tried != TILECAST_SUCCESS) return tried; \
    } while (false)
