#include "support/library.hpp"

#include <tilecast_gemm.h>

#include <algorithm>
#include <stdexcept>

#include "support/text.hpp"

namespace tilecast::support {
namespace {

const tilecast_library* other_library = nullptr;

}  // namespace

Library library() { return Library(other_library != nullptr ? other_library : tilecast_gemm_library()); }

void use_library(const tilecast_library* handle) { other_library = handle; }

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

std::vector<Instance> instances_for(Problem problem) {
    std::vector<Instance> able;
    for (const Instance& instance : instances()) {
        problem.instance = instance.name;
        size_t bytes = 0;
        const Status status = library().get_workspace_bytes(problem, bytes);
        if (status.code == TILECAST_UNSUPPORTED_PROBLEM || status.code == TILECAST_UNSUPPORTED_DEVICE)
            continue;
        if (status.code == TILECAST_PRESHUFFLE_MISMATCH &&
            std::string_view(problem.b_preshuffled->target) != instance.target)
            continue;
        check(status);
        able.push_back(instance);
    }
    return able;
}

size_t workspace_bytes(const Problem& problem) {
    size_t bytes = 0;
    check(library().get_workspace_bytes(problem, bytes));
    return bytes;
}

std::optional<Instance> find_instance(std::string_view name) {
    for (const Instance& instance : instances()) {
        if (name == instance.name) return instance;
    }
    return std::nullopt;
}

Plan plan_of(const Problem& problem) {
    Plan plan;
    check(library().get_plan(problem, plan));
    return plan;
}

const Precision& precision_of(const Instance& instance) {
    for (const Precision& precision : precisions) {
        if (precision.matches(instance)) return precision;
    }
    throw std::logic_error(concat("support/dtype.hpp has no row for the data types of ", instance.name));
}

std::vector<const Precision*> built_precisions() {
    const std::vector<Instance> table = instances();
    std::vector<const Precision*> built;
    for (const Precision& precision : precisions) {
        if (std::ranges::any_of(table, [&](const Instance& row) { return precision.matches(row); })) {
            built.push_back(&precision);
        }
    }
    return built;
}

const Precision& find_precision(std::string_view flag, std::string_view name) {
    std::string others;
    for (const Precision* precision : built_precisions()) {
        if (name == precision->name) return *precision;
        others += concat(others.empty() ? "" : ", ", precision->name);
    }
    throw std::invalid_argument(
        concat(flag, "=", name, ": this library has no ", name, " kernels; it has ", others));
}

}  // namespace tilecast::support
