// The data types that the programs and tests know, and the products that they form.
#pragma once

#include <tilecast/tilecast.hpp>

#include <string>
#include <string_view>
#include <vector>

#include "support/number.hpp"

namespace tilecast::support {

struct DataType {
    const char* name;
    tilecast_dtype id;
    Format format;

    bool operator==(const DataType& other) const { return id == other.id; }
    bool is_8_bit_float() const { return format.bits() == 8 && !format.is_integer(); }
};

inline constexpr DataType fp16{"fp16", TILECAST_FP16, {5, 10}};
inline constexpr DataType bf16{"bf16", TILECAST_BF16, {8, 7}};
inline constexpr DataType fp32{"fp32", TILECAST_FP32, {8, 23}};
inline constexpr DataType e4m3{"e4m3", TILECAST_E4M3, {4, 3, Encoding::finite}};
inline constexpr DataType e5m2{"e5m2", TILECAST_E5M2, {5, 2}};
inline constexpr DataType e4m3fnuz{"e4m3fnuz", TILECAST_E4M3FNUZ, {4, 3, Encoding::fnuz}};
inline constexpr DataType e5m2fnuz{"e5m2fnuz", TILECAST_E5M2FNUZ, {5, 2, Encoding::fnuz}};
inline constexpr DataType int32{"int32", TILECAST_INT32, {0, 31, Encoding::twos_complement}};
inline constexpr DataType int8{"int8", TILECAST_INT8, {0, 7, Encoding::twos_complement}};
inline constexpr DataType int4{"int4", TILECAST_INT4, {0, 3, Encoding::excess}};

/// The types of one product, under the name that the generator gives them.
struct Precision {
    std::string name;
    DataType a, b, c;

    bool matches(const tilecast_instance& instance) const {
        return instance.a_dtype == a.id && instance.b_dtype == b.id && instance.c_dtype == c.id;
    }
};

/// Every product that a config may ask for: PRODUCTS in the generator's dtypes.py.
const std::vector<Precision>& precisions();

/// Reads any name that the generator takes, with fp8 and bf8 as `target` encodes them. Null if it is none.
const Precision* parse_precision(std::string_view name, std::string_view target = "");

/// Random integers of `type` run from -reach to reach - 1: all of them, unless their sums would overflow `c`.
int random_reach(const DataType& type, const DataType& c = int32);

}  // namespace tilecast::support
