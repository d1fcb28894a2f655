// What the host knows of each data type.
#pragma once

#include <tilecast/core/dtypes.hpp>
#include <tilecast/table.hpp>

#include <array>

namespace tilecast::TILECAST_BACKEND {

struct Dtype {
    int id;
    const char* name;  ///< as in a config
    int bits;
    const char *suffix, *weights, *results;  ///< as in core/dtypes.hpp
    int group;                               ///< likewise
    int bytes = (bits + 7) / 8;
    int per_byte = bits < 8
                       ? 8 / bits
                       : 1;  ///< values, 1 or 2; where it is 2, a Matrix counts the bytes as its elements

    /// The elements of a Matrix that hold so many values.
    constexpr int64_t elements_for(int64_t values) const { return per_byte == 1 ? values : (values + 1) / 2; }
    constexpr bool fills_elements(int64_t values) const { return per_byte == 1 || values % 2 == 0; }
    constexpr int64_t bytes_for(int64_t values) const { return elements_for(values) * bytes; }
};

/// In the order of their ids.
inline constexpr auto dtypes = [] {
#define TILECAST_ROW(name, id, bits, exponent, encoding, array_name, aliases, ...) \
    Dtype{id, #name, bits, __VA_ARGS__},
    constexpr std::array rows{TILECAST_DTYPES(TILECAST_ROW)};
#undef TILECAST_ROW
    auto sorted = rows;
    for (const Dtype& row : rows) sorted.at(row.id - 1) = row;
    return sorted;
}();

constexpr const Dtype* find_dtype(int id) {
    return id >= 1 && id <= std::ssize(dtypes) ? &dtypes[id - 1] : nullptr;
}

/// Whether a known type has two values in each byte.
constexpr bool has_nibbles(int id) { return dtypes[id - 1].per_byte > 1; }

constexpr bool has_e8m0(int id) { return id == TILECAST_MXFP4 || id == TILECAST_MXFP8; }

}  // namespace tilecast::TILECAST_BACKEND
