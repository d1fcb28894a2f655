// Building messages.
#pragma once

#include <iomanip>
#include <sstream>
#include <string>

namespace tilecast::support {

template <class... Parts>
std::string concat(const Parts&... parts) {
    std::ostringstream text;
    (text << ... << parts);
    return text.str();
}

inline std::string gibibytes(double bytes) { return concat(std::setprecision(4), bytes / 0x1p30, " GiB"); }

}  // namespace tilecast::support
