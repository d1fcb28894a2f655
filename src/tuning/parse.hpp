// Reading a tuning table's text, whose format docs/tuning.md gives.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tuning/problem_key.hpp"

namespace tilecast::TILECAST_BACKEND {

/// Its views point into the text.
struct WrittenRow {
    int line;
    std::string_view target;
    int units;
    bool emulated;
    ProblemKey key;  ///< without its functor
    std::string_view functor;
    int m;
    std::string_view instance;
    int split_k, schedule;
    double microseconds;
};

struct ParsedTuning {
    std::vector<WrittenRow> rows;
    std::vector<std::string> warnings;  ///< "FILE:LINE: why a row is skipped"
    std::string error;                  ///< "FILE:LINE: what is wrong", and then there are no rows; or empty
};

ParsedTuning parse_tuning(std::string_view text, std::string_view file);

}  // namespace tilecast::TILECAST_BACKEND
