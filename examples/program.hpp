// Which instances a program runs.
#pragma once

#include <tilecast/tilecast.hpp>

#include <string>
#include <string_view>

#include "support/preshuffled.hpp"

namespace tilecast::examples {

struct Program {
    std::string_view name;
    std::string_view pipeline;  ///< empty: any that takes a plain B, as the library chooses

    bool preshuffles() const { return pipeline == "preshuffle"; }

    bool runs(const Instance& instance) const {
        if (support::takes_preshuffled_b(instance) != preshuffles()) return false;
        return pipeline.empty() || pipeline == instance.pipeline || instance.fallback != 0;
    }

    /// The name to put in `problem`, or null to leave the choice to the library. `wanted` may be empty.
    const char* choose_instance(const Problem& problem, const std::string& wanted) const;

    void print_instances() const;
};

}  // namespace tilecast::examples
