// The line and the JSON file in which CK's FMHA example reports. Scripts parse both.
#pragma once

#include "examples/fmha/flags.hpp"
#include "examples/report.hpp"

namespace tilecast::examples::fmha {

/// The line, up to the instance's name.
std::string describe_call(const Flags& flags, int splits);

/// It counts the scores that the mask leaves, and each tensor's bytes once.
Speed speed_of(const Flags& flags, double milliseconds);
std::string describe_speed(const Speed& speed);

JsonFields json_fields(const Flags& flags, const char* instance);

}  // namespace tilecast::examples::fmha
