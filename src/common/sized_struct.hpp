// Reading and writing the API's structs, whose callers may have been built with an older or a newer header.
#pragma once

#include <algorithm>
#include <cstring>
#include <span>

#include "common/message.hpp"

namespace tilecast::TILECAST_BACKEND {

/// No version of any struct comes near this. A larger struct_size was left uninitialised.
inline constexpr size_t largest_struct = 4096;

template <class Struct>
tilecast_status check_struct(const char* name, const Struct* theirs, size_t least) {
    if (theirs == nullptr) return fail(TILECAST_NULL_POINTER, "%s is NULL", name);
    // No sizeof ends within a pointer, half of which would be followed.
    if (theirs->struct_size < least || theirs->struct_size > largest_struct ||
        theirs->struct_size % alignof(Struct) != 0) {
        return fail(TILECAST_BAD_STRUCT_SIZE, "%s->struct_size is %zu; set it to the struct's sizeof, %zu",
                    name, theirs->struct_size, sizeof(Struct));
    }
    return TILECAST_SUCCESS;
}

/// Fields that the caller's version lacks read as zero. Fields that ours lacks must be zero.
template <class Struct>
tilecast_status read_struct(const char* name, const Struct* theirs, size_t least, Struct& ours) {
    TILECAST_TRY(check_struct(name, theirs, least));
    const auto* const bytes = reinterpret_cast<const char*>(theirs);
    const size_t common = std::min(theirs->struct_size, sizeof(Struct));
    if (std::any_of(bytes + common, bytes + theirs->struct_size, [](char byte) { return byte != 0; })) {
        return fail(
            TILECAST_BAD_STRUCT_SIZE,
            "%s sets fields of a newer tilecast: its struct_size is %zu, and this library knows %zu bytes",
            name, theirs->struct_size, sizeof(Struct));
    }
    ours = {};
    std::memcpy(&ours, theirs, common);
    return TILECAST_SUCCESS;
}

/// A newer version may give the field `reserved` a meaning.
inline tilecast_status check_reserved(const char* name, int reserved) {
    if (reserved == 0) return TILECAST_SUCCESS;
    return fail(TILECAST_BAD_STRUCT_SIZE, "%s sets fields of a newer tilecast: reserved is %d", name,
                reserved);
}

/// An output must have room for its first field.
template <class Struct>
tilecast_status check_output(const char* name, const Struct* theirs) {
    return check_struct(name, theirs, sizeof(theirs->struct_size) + sizeof(const char*));
}

/// Writes the fields that the caller's version has, and zeroes those that ours lacks.
template <class Struct>
tilecast_status write_struct(const char* name, Struct ours, Struct* theirs) {
    TILECAST_TRY(check_output(name, theirs));
    ours.struct_size = theirs->struct_size;
    if (ours.struct_size == sizeof(Struct)) {
        *theirs = ours;
        return TILECAST_SUCCESS;
    }
    std::memset(theirs, 0, ours.struct_size);
    std::memcpy(theirs, &ours, std::min(ours.struct_size, sizeof(Struct)));
    return TILECAST_SUCCESS;
}

/// The same for an array, whose first element gives the size of each.
template <class Struct>
tilecast_status write_structs(const char* name, std::span<const Struct> ours, Struct* theirs,
                              size_t capacity) {
    if (capacity == 0) return TILECAST_SUCCESS;
    TILECAST_TRY(check_output(name, theirs));
    const size_t size = theirs->struct_size;
    auto* bytes = reinterpret_cast<char*>(theirs);
    for (Struct one : ours.first(std::min(capacity, ours.size()))) {
        one.struct_size = size;
        std::memset(bytes, 0, size);
        std::memcpy(bytes, &one, std::min(size, sizeof(Struct)));
        bytes += size;
    }
    return TILECAST_SUCCESS;
}

}  // namespace tilecast::TILECAST_BACKEND
