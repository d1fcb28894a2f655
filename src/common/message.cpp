#include "common/message.hpp"

#include <cstdarg>
#include <cstdio>
#include <cstring>

#include "common/rows.hpp"

namespace tilecast::TILECAST_BACKEND {
namespace {

thread_local char message[1024];

void append(const char* format, std::va_list values) {
    const size_t used = std::strlen(message);
    static_cast<void>(std::vsnprintf(message + used, sizeof(message) - used, format, values));
}

}  // namespace

tilecast_status fail(tilecast_status status, const char* format, ...) {
    message[0] = '\0';
    std::va_list values;
    va_start(values, format);
    append(format, values);
    va_end(values);
    return status;
}

void add_to_message(const char* format, ...) {
    std::va_list values;
    va_start(values, format);
    append(format, values);
    va_end(values);
}

void add_targets_to_message(const tilecast_library& library) {
    for (const TargetRow& target : targets_of(library)) add_to_message(" %s", target.name);
}

const char* last_message() { return message; }

}  // namespace tilecast::TILECAST_BACKEND
