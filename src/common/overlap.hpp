// Checking that a call's memory is there, and that nothing that is written overlaps anything else.
#pragma once

#include <tilecast/core/matrix.hpp>

#include "common/message.hpp"

namespace tilecast::TILECAST_BACKEND {

struct NamedMatrix {
    const char* name;
    const Matrix& matrix;
};

/// `lines` runs of `length` bytes, `stride` apart.
struct Region {
    const char* name;
    uintptr_t begin;
    uint64_t lines, length, stride;

    bool empty() const { return lines == 0 || length == 0; }
    uintptr_t end() const {
        return begin + smaller<uint64_t>((lines - 1) * stride + length, UINTPTR_MAX - begin);
    }
};

inline Region span_of(const char* name, const void* data, uint64_t bytes) {
    return {name, reinterpret_cast<uintptr_t>(data), 1, bytes, bytes};
}

inline Region region_of(const char* name, const Matrix& matrix) {
    const Matrix lines = matrix.row_major() ? matrix : matrix.transposed();
    return {name, reinterpret_cast<uintptr_t>(matrix.data), static_cast<uint64_t>(lines.rows),
            static_cast<uint64_t>(lines.columns) * matrix.element_bytes,
            static_cast<uint64_t>(lines.row_stride)};
}

/// Views of one parent matrix may lie side by side. That is recognised where they share a stride, or where
/// one is a single line; any other pair whose spans meet counts as overlapping.
inline bool overlap(const Region& x, const Region& y) {
    if (x.empty() || y.empty() || x.end() <= y.begin || y.end() <= x.begin) return false;
    if (y.begin < x.begin) return overlap(y, x);
    if (x.lines == 1 || (y.lines > 1 && x.stride != y.stride)) return true;
    const uint64_t offset = (y.begin - x.begin) % x.stride;
    return offset < x.length || y.length > x.stride - offset;
}

inline tilecast_status check_present(const Region& region) {
    if (region.begin != 0 || region.empty()) return TILECAST_SUCCESS;
    return fail(TILECAST_NULL_POINTER, "%s is NULL", region.name);
}

inline tilecast_status check_apart(const Region& written, const Region& other) {
    if (!overlap(written, other)) return TILECAST_SUCCESS;
    return fail(TILECAST_OVERLAP, "%s overlaps %s", written.name, other.name);
}

/// For a call that writes one matrix and reads or writes another.
inline tilecast_status check_memory(const NamedMatrix& written, const NamedMatrix& other) {
    const Region x = region_of(written.name, written.matrix), y = region_of(other.name, other.matrix);
    TILECAST_TRY(check_present(y));
    TILECAST_TRY(check_present(x));
    return check_apart(x, y);
}

}  // namespace tilecast::TILECAST_BACKEND
