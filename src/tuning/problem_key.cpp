#include "tuning/problem_key.hpp"

#include "common/dtype.hpp"

namespace tilecast::TILECAST_BACKEND {
namespace {

constexpr std::string_view int4_suffix = "i4";

uint8_t usual_c(uint8_t a) {
    if (a == TILECAST_BF16 || a == TILECAST_FP32) return a;
    return a == TILECAST_INT8 ? TILECAST_INT32 : TILECAST_FP16;
}

/// Or 0.
uint8_t dtype_named(std::string_view name) {
    for (const Dtype& dtype : dtypes) {
        if (dtype.name == name) return static_cast<uint8_t>(dtype.id);
    }
    return 0;
}

}  // namespace

bool read_dtypes(std::string_view word, ProblemKey& key) {
    const size_t first = word.find('_'), last = word.rfind('_');
    if (first != last) {
        key.a_dtype = dtype_named(word.substr(0, first));
        key.b_dtype = dtype_named(word.substr(first + 1, last - first - 1));
        key.c_dtype = dtype_named(word.substr(last + 1));
    } else {
        const bool int4 = word.ends_with(int4_suffix);
        key.a_dtype = dtype_named(word.substr(0, word.size() - (int4 ? int4_suffix.size() : 0)));
        key.b_dtype = int4 ? uint8_t{TILECAST_INT4} : key.a_dtype;
        key.c_dtype = usual_c(key.a_dtype);
    }
    return key.a_dtype != 0 && is_product(key.a_dtype, key.b_dtype, key.c_dtype);
}

std::string dtypes_word(const ProblemKey& key) {
    std::string word = find_dtype(key.a_dtype)->name;
    if (key.c_dtype != usual_c(key.a_dtype))
        return word + '_' + find_dtype(key.b_dtype)->name + '_' + find_dtype(key.c_dtype)->name;
    if (key.b_dtype == TILECAST_INT4) word += int4_suffix;
    return word;
}

}  // namespace tilecast::TILECAST_BACKEND
