// What the host knows of each data type.
#pragma once

#include <tilecast/table.hpp>

namespace tilecast::TILECAST_BACKEND {

struct Dtype {
    int id;
    const char* name;  ///< as in a config
    int bytes;
};

inline constexpr Dtype dtypes[] = {
    {TILECAST_FP16, "fp16", 2},
    {TILECAST_BF16, "bf16", 2},
};

constexpr const Dtype* find_dtype(int id) {
    for (const Dtype& dtype : dtypes) {
        if (dtype.id == id) return &dtype;
    }
    return nullptr;
}

}  // namespace tilecast::TILECAST_BACKEND
