// What the host knows of each data type.
#pragma once

#include <tilecast/table.hpp>

#include <iterator>

namespace tilecast::TILECAST_BACKEND {

struct Dtype {
    int id;
    const char* name;  ///< as in a config
    int bytes;
    int per_byte = 1;  ///< values, 1 or 2; where it is 2, a Matrix counts the bytes as its elements

    /// The elements of a Matrix that hold so many values.
    constexpr int64_t elements_for(int64_t values) const { return per_byte == 1 ? values : (values + 1) / 2; }
    constexpr bool fills_elements(int64_t values) const { return per_byte == 1 || values % 2 == 0; }
    constexpr int64_t bytes_for(int64_t values) const { return elements_for(values) * bytes; }
};

/// In the order of their ids.
inline constexpr Dtype dtypes[] = {
    {TILECAST_FP16, "fp16", 2},         {TILECAST_BF16, "bf16", 2}, {TILECAST_FP32, "fp32", 4},
    {TILECAST_INT32, "int32", 4},       {TILECAST_INT8, "int8", 1}, {TILECAST_INT4, "int4", 1, 2},
    {TILECAST_E4M3, "e4m3", 1},         {TILECAST_E5M2, "e5m2", 1}, {TILECAST_E4M3FNUZ, "e4m3fnuz", 1},
    {TILECAST_E5M2FNUZ, "e5m2fnuz", 1},
};

constexpr const Dtype* find_dtype(int id) {
    return id >= 1 && id <= std::ssize(dtypes) ? &dtypes[id - 1] : nullptr;
}
static_assert(find_dtype(TILECAST_INT4)->id == TILECAST_INT4 &&
              find_dtype(TILECAST_E5M2FNUZ)->id == TILECAST_E5M2FNUZ);

/// Whether any config may ask for these types: PRODUCTS in the generator's dtypes.py.
inline bool is_product(int a, int b, int c) {
    const bool float_c = c == TILECAST_FP16 || c == TILECAST_BF16 || c == TILECAST_FP32;
    if (a == TILECAST_FP32) return b == a && float_c;
    return a != TILECAST_INT32 && a != TILECAST_INT4 && (b == a || b == TILECAST_INT4) &&
           (float_c || (c == TILECAST_INT32 && a == TILECAST_INT8));
}

}  // namespace tilecast::TILECAST_BACKEND
