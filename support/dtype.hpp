// The data types that the programs and tests know, and the products that they form.
#pragma once

#include <tilecast/core/dtypes.hpp>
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
    int group;  ///< how many values share a scale, in a type that always has scales

    bool operator==(const DataType& other) const { return id == other.id; }
    bool is_8_bit_float() const { return format.bits() == 8 && !format.is_integer(); }
    bool is_packed() const { return format.bits() < 8; }
    bool has_e8m0_scales() const { return group == 32; }
};

// fp16, int8 and so on.
#define TILECAST_ROW(name, id, bits, exponent, encoding, array_name, aliases, suffix, weights, results, \
                     group)                                                                             \
    inline constexpr DataType name{#name,                                                               \
                                   static_cast<tilecast_dtype>(id),                                     \
                                   {exponent, (bits) - 1 - (exponent), Encoding::encoding},             \
                                   group};
TILECAST_DTYPES(TILECAST_ROW)
#undef TILECAST_ROW

/// The types of one product, under the name that the generator gives them.
struct Precision {
    std::string name;
    DataType a, b, c;

    bool matches(const tilecast_instance& instance) const {
        return instance.a_dtype == a.id && instance.b_dtype == b.id && instance.c_dtype == c.id;
    }
};

/// Every product that a config may ask for.
const std::vector<Precision>& precisions();

/// Reads any name that the generator takes, with fp8 and bf8 as `target` encodes them. Null if it is none.
const Precision* parse_precision(std::string_view name, std::string_view target = "");

/// Random integers of `type` run from -reach to reach - 1: all of them, unless their sums would overflow `c`.
int random_reach(const DataType& type, const DataType& c = int32);

}  // namespace tilecast::support
