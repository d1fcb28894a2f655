// The dispatch library that the programs and tests are linked with.
#pragma once

#include <tilecast/tilecast.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/dtype.hpp"

namespace tilecast::support {

/// tilecast_gemm, unless use_library() has named another.
Library library();
void use_library(const tilecast_library* handle);

/// Throws the library's message if the call failed.
void check(Status status);

/// The whole dispatch table, for every target built.
std::vector<Instance> instances();

/// The rows that the current device runs and that take `problem`, given enough workspace.
std::vector<Instance> instances_for(Problem problem);

/// The workspace size at which `problem` runs fastest.
size_t workspace_bytes(const Problem& problem);

/// Nothing if the table has no such row.
std::optional<Instance> find_instance(std::string_view name);

Plan plan_of(const Problem& problem);

const Precision& precision_of(const tilecast_instance& instance);

/// The instance's layout, or "rcr" for a fallback, which takes any.
std::string orders_of(const Instance& instance);

/// The rows of the table that the current device runs.
std::vector<Instance> runnable_instances();

/// Whether it serves problems that have neither block or group scales nor a functor.
bool is_plain(const tilecast_instance& instance);

/// Those that the table has a plain row for.
std::vector<const Precision*> built_precisions();
/// Those that these rows have, in the order of precisions().
std::vector<const Precision*> precisions_in(const std::vector<Instance>& table);

/// The precision of that name, where fp8 and bf8 are those of the current device's target. If the library
/// has no kernel for it, throws the alternatives in a message that starts with `asker`.
const Precision& find_precision(std::string_view asker, std::string_view name);

}  // namespace tilecast::support
