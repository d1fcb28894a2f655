#include "examples/program.hpp"

#include <algorithm>
#include <cstring>
#include <iostream>
#include <set>
#include <stdexcept>

#include "support/library.hpp"
#include "support/preshuffled.hpp"
#include "support/text.hpp"

namespace tilecast::examples {

using support::concat;

namespace {

struct TypePair {
    Example example;
    std::string_view name;
    std::string_view precision;  ///< empty: CK has the pair, and tilecast does not
};

constexpr TypePair all_pairs[] = {
    {Example::mixed_prec_flatmm, "bf16xfp4", "bf16mxfp4"},
    {Example::mixed_prec_flatmm, "fp16xfp4", "fp16mxfp4"},
    {Example::mx_flatmm, "fp4xfp4", "mxfp4"},
    {Example::mx_flatmm, "fp8xfp8", "mxfp8"},
    {Example::mx_flatmm, "fp8xfp4", "mxfp8mxfp4"},
    {Example::mx_flatmm, "fp4xfp8", ""},
    {Example::mx_flatmm, "fp6xfp6", ""},
};

/// Null if the example has none whose `column` is `value`.
const TypePair* find_pair(Example example, std::string_view TypePair::* column, std::string_view value) {
    for (const TypePair& pair : all_pairs) {
        if (pair.example == example && pair.*column == value) return &pair;
    }
    return nullptr;
}

double estimate_us(Problem problem, const Instance& instance) {
    problem.instance = instance.name;
    problem.workspace_bytes = support::workspace_bytes(problem);
    Explanation explanation;
    support::check(support::library().explain(problem, nullptr, explanation, nullptr, 0));
    return explanation.estimate_us;
}

}  // namespace

std::string WarpTile::text() const { return concat(side, "x", side, k != 0 ? concat("x", k) : ""); }

const char* Program::precision_flag() const {
    if (example == Example::mixed_prec_flatmm) return "mixed_prec";
    return example == Example::mx_flatmm ? "mx_prec" : "prec";
}

std::vector<std::string> Program::type_pairs() const {
    std::vector<std::string> names;
    for (const TypePair& pair : all_pairs) {
        if (pair.example == example) names.emplace_back(pair.name);
    }
    return names;
}

std::string Program::supported_pairs() const {
    std::string names;
    for (const TypePair& pair : all_pairs) {
        if (pair.example == example && !pair.precision.empty())
            names += concat(names.empty() ? "" : ", ", pair.name);
    }
    return names;
}

std::string Program::precision_named(const std::string& value) const {
    const TypePair* const pair = find_pair(example, &TypePair::name, value);
    if (pair == nullptr) return value;
    if (!pair->precision.empty()) return std::string(pair->precision);
    throw std::runtime_error(concat("-", precision_flag(), "=", value,
                                    " is unsupported: tilecast has no kernels for these types; it has ",
                                    supported_pairs()));
}

std::string Program::name_of(const support::Precision& precision) const {
    const TypePair* const pair = find_pair(example, &TypePair::precision, precision.name);
    return pair != nullptr ? std::string(pair->name) : precision.name;
}

bool Program::runs(const Instance& instance) const {
    if (b_form == BForm::preshuffled_if_built)
        return find_pair(example, &TypePair::precision, support::precision_of(instance).name) != nullptr;
    if (support::takes_preshuffled_b(instance) != (b_form == BForm::preshuffled)) return false;
    return pipeline.empty() || pipeline == instance.pipeline || instance.fallback != 0;
}

bool Program::preshuffles(const Problem& problem) const {
    if (b_form != BForm::preshuffled_if_built) return b_form == BForm::preshuffled;
    Gpu device;
    support::check(support::library().get_device(device));
    return std::ranges::any_of(support::instances(), [&](const Instance& instance) {
        const bool is_candidate = problem.instance != nullptr
                                      ? std::string_view(instance.name) == problem.instance
                                      : std::string_view(instance.target) == device.target;
        return is_candidate && support::takes_preshuffled_b(instance) &&
               instance.a_dtype == problem.a_dtype && instance.b_dtype == problem.b_dtype &&
               instance.c_dtype == problem.c_dtype;
    });
}

const char* Program::choose_instance(const Problem& problem, const std::string& wanted) const {
    if (!wanted.empty()) {
        const std::optional<Instance> instance = support::find_instance(wanted);
        if (instance && runs(*instance)) return instance->name;
        if (instance && support::takes_preshuffled_b(*instance)) {
            throw std::runtime_error(
                concat("-instance=", wanted,
                       ": it takes a preshuffled B; tile_example_gemm_weight_preshuffle runs it"));
        }
        const std::string reason =
            instance ? concat(name, " runs only the ", pipeline.empty() ? "preshuffle" : pipeline,
                              " pipeline; tile_example_gemm_universal runs any for a plain B")
                     : "the library has no such instance; see -list";
        throw std::runtime_error(concat("-instance=", wanted, ": ", reason));
    }
    if (pipeline.empty()) return nullptr;

    // The first that is made for this order of C, else the first fast one, else the fallback.
    const char c_order = problem.c_order == TILECAST_COLUMN_MAJOR ? 'c' : 'r';
    std::vector<Instance> able = support::instances_for(problem);
    std::erase_if(able, [&](const Instance& instance) { return !runs(instance); });
    const auto best = std::ranges::min_element(able, {}, [&](const Instance& instance) {
        return std::pair(instance.fallback, instance.layout[2] != c_order);
    });
    return best != able.end() ? best->name : nullptr;  // if nothing takes the problem, the library says why
}

const char* Program::choose_by_warp_tile(const Problem& problem, const WarpTile& tile) {
    std::vector<Instance> able = support::instances_for(problem);
    if (problem.instance != nullptr) {
        std::erase_if(able,
                      [&](const Instance& row) { return std::string_view(row.name) != problem.instance; });
    }
    if (able.empty()) return problem.instance;  // the library says why

    std::set<std::string> built;
    for (const Instance& instance : able) built.insert(support::tile_text(instance.warp_tile));
    std::erase_if(able, [&](const Instance& instance) { return !tile.matches(instance); });
    if (!able.empty()) {
        return std::ranges::min(able, {},
                                [&](const Instance& instance) {
                                    return std::pair(instance.fallback, estimate_us(problem, instance));
                                })
            .name;
    }
    std::string others;
    for (const std::string& text : built) others += concat(others.empty() ? "" : ", ", text);
    throw std::runtime_error(concat(
        tile.flag, " asks for a warp tile of ", tile.text(), ", but ",
        problem.instance != nullptr ? concat(problem.instance, " has ", others)
                                    : concat("the instances for this problem have ", others,
                                             "; leave the flag out, or add that warp_tile to the config")));
}

void Program::print_instances() const {
    std::vector<Instance> table = support::instances();
    std::erase_if(table, [&](const Instance& instance) { return !runs(instance); });
    int name_width = 0;
    int prec_width = 0;
    for (const Instance& row : table) {
        name_width = std::max(name_width, static_cast<int>(std::strlen(row.name)));
        prec_width = std::max(prec_width, static_cast<int>(name_of(support::precision_of(row)).size()));
    }

    const auto print = [&](const char* instance, const char* target, const std::string& prec,
                           const char* layout, const char* loop, const std::string& tile) {
        std::cout << std::left << std::setw(name_width + 2) << instance << std::setw(9) << target
                  << std::setw(prec_width + 2) << prec << std::setw(8) << layout << std::setw(12) << loop
                  << tile << "\n";
    };
    print("instance", "target", "prec", "layout", "pipeline", "block_tile");
    for (const Instance& row : table) {
        print(row.name, row.target, name_of(support::precision_of(row)), row.layout, row.pipeline,
              support::tile_text(row.block_tile));
    }
}

}  // namespace tilecast::examples
