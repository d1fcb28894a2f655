// The data types that the programs and tests know. A further one is a row in each of these two tables.
#pragma once

#include <tilecast/tilecast.hpp>

#include "support/number.hpp"

namespace tilecast::support {

struct DataType {
    const char* name;
    tilecast_dtype id;
    Format format;
};

inline constexpr DataType fp16{"fp16", TILECAST_FP16, {.exponent_bits = 5, .mantissa_bits = 10}};
inline constexpr DataType bf16{"bf16", TILECAST_BF16, {.exponent_bits = 8, .mantissa_bits = 7}};

/// The types of one product, under the name that `-prec` and `--dtype` give them.
struct Precision {
    const char* name;
    DataType a, b, c;

    bool matches(const tilecast_instance& instance) const {
        return instance.a_dtype == a.id && instance.b_dtype == b.id && instance.c_dtype == c.id;
    }
};

inline constexpr Precision precisions[] = {
    {"fp16", fp16, fp16, fp16},
    {"bf16", bf16, bf16, bf16},
    {"fp16_fp16_bf16", fp16, fp16, bf16},
    {"bf16_bf16_fp16", bf16, bf16, fp16},
};

}  // namespace tilecast::support
