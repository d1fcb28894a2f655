// Delimited text, as spreadsheets and people write it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tilecast::bench {

struct Record {
    int line;
    std::vector<std::string> fields;  ///< unquoted, and without surrounding space
    bool unclosed_quote = false;      ///< which took the rest of the text into the last field
};

/// Takes any line ending and a byte order mark. Leaves out empty records and those that start with `#`.
std::vector<Record> parse_csv(std::string_view text, char delimiter);

/// One field of a comma-separated file, quoted if it must be.
std::string csv_field(const std::string& text);

}  // namespace tilecast::bench
