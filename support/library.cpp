#include "support/library.hpp"

#include <tilecast_gemm.h>

#include <algorithm>
#include <map>
#include <stdexcept>

#include "support/layout.hpp"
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

const Precision& precision_of(const tilecast_instance& instance) {
    for (const Precision& precision : precisions()) {
        if (precision.matches(instance)) return precision;
    }
    throw std::logic_error(concat("support/dtype.cpp has no row for the data types of ", instance.name));
}

std::string orders_of(const Instance& instance) { return instance.fallback != 0 ? "rcr" : instance.layout; }

std::vector<Instance> runnable_instances() {
    std::vector<Instance> table = instances();
    std::erase_if(table, [](const Instance& instance) {
        Problem problem = Gemm(precision_of(instance), {256, 256, 256}, orders_of(instance)).problem();
        problem.instance = instance.name;
        size_t bytes = 0;
        return library().get_workspace_bytes(problem, bytes).code == TILECAST_UNSUPPORTED_DEVICE;
    });
    return table;
}

std::vector<const Precision*> precisions_in(const std::vector<Instance>& table) {
    std::vector<const Precision*> built;
    for (const Precision& precision : precisions()) {
        if (std::ranges::any_of(table, [&](const Instance& row) { return precision.matches(row); })) {
            built.push_back(&precision);
        }
    }
    return built;
}

bool is_plain(const tilecast_instance& instance) {
    return instance.scale_depth == 0 && instance.functor == nullptr;
}

std::vector<const Precision*> built_precisions() {
    std::vector<Instance> table = instances();
    std::erase_if(table, [](const Instance& instance) { return !is_plain(instance); });
    return precisions_in(table);
}

const Precision& find_precision(std::string_view asker, std::string_view name) {
    // On a GPU that runs none of them any row will do, as the library then says what is wrong.
    std::vector<Instance> table = runnable_instances();
    if (table.empty()) table = instances();
    std::map<std::string_view, const Precision*> meanings;
    for (const Instance& row : table) {
        const auto [meaning, is_new] = meanings.try_emplace(row.target);
        if (is_new) meaning->second = parse_precision(name, row.target);
        if (meaning->second != nullptr && meaning->second->matches(row)) return *meaning->second;
    }
    std::string others;
    for (const Precision* precision : precisions_in(table))
        others += concat(others.empty() ? "" : ", ", precision->name);
    throw std::invalid_argument(concat(asker, ": this library has no ", name, " kernels; it has ", others));
}

}  // namespace tilecast::support
