#include "support/dtype.hpp"

#include <algorithm>
#include <cctype>
#include <iterator>
#include <sstream>

namespace tilecast::support {
namespace {

using Names = std::vector<std::string>;

/// One of core/dtypes.hpp.
struct Row {
    DataType type;
    const char *array_name, *aliases, *suffix, *weights, *results;
    int group;
};

#define TILECAST_ROW(name, id, bits, exponent, encoding, ...) {name, __VA_ARGS__},
constexpr Row rows[] = {TILECAST_DTYPES(TILECAST_ROW)};
#undef TILECAST_ROW

const Row& row_named(std::string_view name) {
    return *std::ranges::find_if(rows, [&](const Row& row) { return row.type.name == name; });
}

Names words_of(const std::string& text) {
    std::istringstream words(text);
    return {std::istream_iterator<std::string>(words), {}};
}

/// The first of a product's names is the one that the generator writes, given the types' own names.
Names combine(const Precision& precision, const Names& as, const Names& bs, const Names& cs) {
    Names names;
    const std::string suffix = precision.b != precision.a ? row_named(precision.b.name).suffix : "";
    const bool usual = precision.c.name == words_of(row_named(precision.a.name).results).front() &&
                       (precision.b == precision.a || !suffix.empty());
    for (const std::string& a : as) {
        if (usual) names.push_back(a + suffix);
        if (usual && precision.b != precision.a) names.push_back(a + precision.b.name);
        for (const std::string& b : bs) {
            for (const std::string& c : cs) names.push_back(std::string(a).append("_" + b).append("_" + c));
        }
    }
    return names;
}

Names names_of(const DataType& type, std::string_view target) {
    const bool own_encoding = (type.format.encoding == Encoding::fnuz) == (target == "gfx942");
    const Row& row = row_named(type.name);
    std::string names = std::string(type.name) + ' ' + row.array_name + ' ' + row.aliases;
    if (own_encoding && type.is_8_bit_float())
        names += type.format.exponent_bits == 4 ? " fp8 f8 float8" : " bf8 bfloat8";
    return words_of(names);
}

/// Case, hyphens and underscores make no difference.
std::string folded(std::string_view name) {
    std::string word;
    for (const unsigned char letter : name) {
        if (letter != '_' && letter != '-') word += static_cast<char>(std::tolower(letter));
    }
    return word;
}

}  // namespace

const std::vector<Precision>& precisions() {
    static const std::vector<Precision> table = [] {
        std::vector<Precision> all;
        for (const Row& a : rows) {
            for (const std::string& b : words_of(std::string(a.type.name) + ' ' + a.weights)) {
                for (const std::string& c : words_of(a.results)) {
                    Precision& added =
                        all.emplace_back(Precision{"", a.type, row_named(b).type, row_named(c).type});
                    added.name = combine(added, {a.type.name}, {b}, {c}).front();
                }
            }
        }
        return all;
    }();
    return table;
}

const Precision* parse_precision(std::string_view name, std::string_view target) {
    const std::string word = folded(name);
    for (const Precision& row : precisions()) {
        const Names names =
            combine(row, names_of(row.a, target), names_of(row.b, target), names_of(row.c, target));
        if (std::ranges::find(names, word, folded) != names.end()) return &row;
    }
    return nullptr;
}

int random_reach(const DataType& type, const DataType& c) {
    constexpr int reach_for_fp16 = 8;
    return c == fp16 ? reach_for_fp16 : static_cast<int>(type.format.sign());
}

}  // namespace tilecast::support
