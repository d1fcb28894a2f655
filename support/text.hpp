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

inline std::string tile_text(const int (&tile)[3]) { return concat(tile[0], "x", tile[1], "x", tile[2]); }

inline std::string gibibytes(double bytes) { return concat(std::setprecision(4), bytes / 0x1p30, " GiB"); }

}  // namespace tilecast::support
