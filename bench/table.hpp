// Cells of the tables that the benchmark prints.
#pragma once

#include <iomanip>
#include <optional>
#include <string>

#include "support/text.hpp"

namespace tilecast::bench {

/// Empty if there is no value.
inline std::string fixed(std::optional<double> value, int decimals) {
    return value ? support::concat(std::fixed, std::setprecision(decimals), *value) : "";
}

inline std::string scientific(double value) {
    return support::concat(std::scientific, std::setprecision(3), value);
}

inline std::string left(const std::string& text, int width) {
    return support::concat(std::left, std::setw(width), text.empty() ? "-" : text, ' ');
}

inline std::string right(const std::string& text, int width) {
    return support::concat(std::setw(width), text.empty() ? "-" : text, ' ');
}

}  // namespace tilecast::bench
