#include "support/library.hpp"

#include <tilecast_gemm.h>

#include <algorithm>
#include <stdexcept>

#include "support/text.hpp"

namespace tilecast::support {

Library library() { return Library(tilecast_gemm_library()); }

void check(Status status) {
    if (!status.ok()) {
        throw std::runtime_error(concat(status.message, " (", tilecast_status_name(status.code), ")"));
    }
}

std::vector<Instance> instances() {
    std::vector<Instance> table(library().instance_count());
    for (size_t i = 0; i < table.size(); ++i) check(library().get_instance(i, table[i]));
    return table;
}

const Precision& precision_of(const Instance& instance) {
    for (const Precision& precision : precisions) {
        if (precision.matches(instance)) return precision;
    }
    throw std::logic_error(concat("support/dtype.hpp has no row for the data types of ", instance.name));
}

const Precision& find_precision(std::string_view flag, std::string_view name) {
    const std::vector<Instance> table = instances();
    std::string built;
    for (const Precision& precision : precisions) {
        if (std::ranges::none_of(table, [&](const Instance& row) { return precision.matches(row); }))
            continue;
        if (name == precision.name) return precision;
        built += concat(built.empty() ? "" : ", ", precision.name);
    }
    throw std::invalid_argument(
        concat(flag, "=", name, ": this library has no ", name, " kernels; it has ", built));
}

}  // namespace tilecast::support
