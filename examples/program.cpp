#include "examples/program.hpp"

#include <algorithm>
#include <cstring>
#include <iostream>
#include <stdexcept>

#include "support/library.hpp"
#include "support/text.hpp"

namespace tilecast::examples {

using support::concat;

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
            instance ? concat(name, " runs only the ", pipeline,
                              " pipeline; tile_example_gemm_universal runs any for a plain B")
                     : "the library has no such instance; see -list";
        throw std::runtime_error(concat("-instance=", wanted, ": ", reason));
    }
    if (pipeline.empty() || preshuffles()) return nullptr;

    const char* fallback = nullptr;
    for (const Instance& instance : support::instances_for(problem)) {
        if (!runs(instance)) continue;
        if (instance.fallback == 0) return instance.name;
        if (fallback == nullptr) fallback = instance.name;
    }
    return fallback;  // null only if nothing at all takes the problem, and then the library says why
}

void Program::print_instances() const {
    std::vector<Instance> table = support::instances();
    std::erase_if(table, [&](const Instance& instance) { return !runs(instance); });
    int name_width = 0;
    for (const Instance& row : table)
        name_width = std::max(name_width, static_cast<int>(std::strlen(row.name)));

    const auto print = [&](const char* instance, const char* target, const char* prec, const char* layout,
                           const char* loop, const std::string& tile) {
        std::cout << std::left << std::setw(name_width + 2) << instance << std::setw(9) << target
                  << std::setw(8) << prec << std::setw(8) << layout << std::setw(12) << loop << tile << "\n";
    };
    print("instance", "target", "prec", "layout", "pipeline", "block_tile");
    for (const Instance& row : table) {
        print(row.name, row.target, support::precision_of(row).name, row.layout, row.pipeline,
              support::tile_text(row.block_tile));
    }
}

}  // namespace tilecast::examples
