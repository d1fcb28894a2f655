#include "tuning/problem_key.hpp"

#include <algorithm>

#include "common/dtype.hpp"

namespace tilecast::TILECAST_BACKEND {
namespace {

/// Or 0.
uint8_t dtype_named(std::string_view name) {
    for (const Dtype& dtype : dtypes) {
        if (dtype.name == name) return static_cast<uint8_t>(dtype.id);
    }
    return 0;
}

uint8_t usual_c(const Dtype& a) {
    const std::string_view results = a.results;
    return dtype_named(results.substr(0, results.find(' ')));
}

bool is_listed(std::string_view names, int dtype) {
    for (size_t end = 0; end != std::string_view::npos; names.remove_prefix(end + 1)) {
        end = names.find(' ');
        if (const int listed = dtype_named(names.substr(0, end)); listed != 0 && listed == dtype) return true;
    }
    return false;
}

}  // namespace

bool is_product(int a, int b, int c) {
    const Dtype* const type = find_dtype(a);
    return type != nullptr && (b == a || is_listed(type->weights, b)) && is_listed(type->results, c);
}

bool read_dtypes(std::string_view word, ProblemKey& key) {
    const size_t first = word.find('_'), last = word.rfind('_');
    if (first != last) {
        key.a_dtype = dtype_named(word.substr(0, first));
        key.b_dtype = dtype_named(word.substr(first + 1, last - first - 1));
        key.c_dtype = dtype_named(word.substr(last + 1));
    } else {
        const auto ends_word = [&](const Dtype& b) {
            return *b.suffix != '\0' && word.ends_with(b.suffix) && word != b.name;
        };
        const auto b = std::ranges::find_if(dtypes, ends_word);
        if (b != dtypes.end()) word.remove_suffix(std::string_view(b->suffix).size());
        key.a_dtype = dtype_named(word);
        if (key.a_dtype == 0) return false;
        key.b_dtype = b != dtypes.end() ? static_cast<uint8_t>(b->id) : key.a_dtype;
        key.c_dtype = usual_c(*find_dtype(key.a_dtype));
    }
    return is_product(key.a_dtype, key.b_dtype, key.c_dtype);
}

std::string dtypes_word(const ProblemKey& key) {
    const Dtype &a = *find_dtype(key.a_dtype), &b = *find_dtype(key.b_dtype);
    if (key.c_dtype == usual_c(a) && &b == &a) return a.name;
    if (key.c_dtype == usual_c(a) && *b.suffix != '\0') return std::string(a.name) + b.suffix;
    return std::string(a.name) + '_' + b.name + '_' + find_dtype(key.c_dtype)->name;
}

}  // namespace tilecast::TILECAST_BACKEND
