// The dispatch library that the programs and tests are linked with.
#pragma once

#include <tilecast/tilecast.hpp>

#include <string_view>
#include <vector>

#include "support/dtype.hpp"

namespace tilecast::support {

Library library();

/// Throws the library's message if the call failed.
void check(Status status);

/// The whole dispatch table, for every target built.
std::vector<Instance> instances();

const Precision& precision_of(const Instance& instance);

/// The precision of that name. Throws, naming `flag` and the alternatives, if the library has no kernel for
/// it.
const Precision& find_precision(std::string_view flag, std::string_view name);

}  // namespace tilecast::support
