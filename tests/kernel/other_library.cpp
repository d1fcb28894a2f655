// Points the tests that it is linked with at the library whose function the build names as OTHER_LIBRARY.
#include "support/library.hpp"

extern "C" const tilecast_library* OTHER_LIBRARY(void);

namespace tilecast::support {
namespace {

// Before main(), where GoogleTest lists the instances.
[[maybe_unused]] const bool is_in_use = [] {
    use_library(OTHER_LIBRARY());
    return true;
}();

}  // namespace
}  // namespace tilecast::support
