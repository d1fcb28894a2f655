// Points the tests that it is linked with at the library of targets.yaml.
#include <target_gemms.h>

#include "support/library.hpp"

namespace tilecast::support {
namespace {

// Before main(), where GoogleTest lists the instances.
[[maybe_unused]] const bool is_in_use = [] {
    use_library(target_gemms_library());
    return true;
}();

}  // namespace
}  // namespace tilecast::support
