// All that the example programs do. A Program holds what sets each apart.
#pragma once

#include "examples/program.hpp"

namespace tilecast::examples {

/// Gives the exit status: 0 for a pass, 1 for a mismatch or a problem that cannot run, 255 for a bad flag.
int run(const Program& program, int argc, const char* const* argv);

}  // namespace tilecast::examples
