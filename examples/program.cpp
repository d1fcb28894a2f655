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

    // The first that is made for this order of C, else the first fast one, else the fallback.
    const char c_order = problem.c_order == TILECAST_COLUMN_MAJOR ? 'c' : 'r';
    std::vector<Instance> able = support::instances_for(problem);
    std::erase_if(able, [&](const Instance& instance) { return !runs(instance); });
    const auto best = std::ranges::min_element(able, {}, [&](const Instance& instance) {
        return std::pair(instance.fallback, instance.layout[2] != c_order);
    });
    return best != able.end() ? best->name : nullptr;  // if nothing takes the problem, the library says why
}

void Program::print_instances() const {
    std::vector<Instance> table = support::instances();
    std::erase_if(table, [&](const Instance& instance) { return !runs(instance); });
    int name_width = 0;
    int prec_width = 0;
    for (const Instance& row : table) {
        name_width = std::max(name_width, static_cast<int>(std::strlen(row.name)));
        prec_width = std::max(prec_width, static_cast<int>(support::precision_of(row).name.size()));
    }

    const auto print = [&](const char* instance, const char* target, const std::string& prec,
                           const char* layout, const char* loop, const std::string& tile) {
        std::cout << std::left << std::setw(name_width + 2) << instance << std::setw(9) << target
                  << std::setw(prec_width + 2) << prec << std::setw(8) << layout << std::setw(12) << loop
                  << tile << "\n";
    };
    print("instance", "target", "prec", "layout", "pipeline", "block_tile");
    for (const Instance& row : table) {
        print(row.name, row.target, support::precision_of(row).name, row.layout, row.pipeline,
              support::tile_text(row.block_tile));
    }
}

}  // namespace tilecast::examples
