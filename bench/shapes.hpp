// The shapes to measure, from the command line or a CSV file.
#pragma once

#include <string>
#include <vector>

#include "support/layout.hpp"

namespace tilecast::bench {

struct Shape {
    std::string group;  ///< may be empty
    support::Size size;
};

/// "MxNxK"
Shape parse_shape(const std::string& text);

/// Reads the columns m, n, k and, if there is one, group. Errors name the file and the line.
std::vector<Shape> read_shapes(const std::string& path);

}  // namespace tilecast::bench
