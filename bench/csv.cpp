#include "bench/csv.hpp"

#include <algorithm>
#include <iomanip>

#include "support/text.hpp"

namespace tilecast::bench {
namespace {

bool consume(std::string_view& text, std::string_view prefix) {
    if (!text.starts_with(prefix)) return false;
    text.remove_prefix(prefix.size());
    return true;
}

std::string trimmed(std::string text) {
    constexpr std::string_view no_break_space = "\xc2\xa0";
    for (size_t at = 0; (at = text.find(no_break_space, at)) != std::string::npos;) {
        text.replace(at, no_break_space.size(), 1, ' ');
    }
    text.erase(text.find_last_not_of(" \t") + 1);
    text.erase(0, text.find_first_not_of(" \t"));
    return text;
}

/// Moves one field from `text`, up to its delimiter or line ending, into `record`.
void take_field(std::string_view& text, char delimiter, Record& record) {
    while (consume(text, " ")) continue;
    std::string field;
    bool quoted = consume(text, "\"");
    while (!text.empty() && (quoted || (text[0] != delimiter && text[0] != '\n' && text[0] != '\r'))) {
        if (quoted && consume(text, "\"") && !text.starts_with('"')) {
            quoted = false;
        } else {
            field += text[0];
            text.remove_prefix(1);
        }
    }
    record.fields.push_back(trimmed(field));
    record.unclosed_quote = quoted;
}

}  // namespace

std::vector<Record> parse_csv(std::string_view text, char delimiter) {
    consume(text, "\xef\xbb\xbf");
    std::vector<Record> records;
    for (int line = 1; !text.empty(); ++line) {
        Record record{line, {}};
        if (text.starts_with('#')) text.remove_prefix(std::min(text.find_first_of("\r\n"), text.size()));
        do {
            take_field(text, delimiter, record);
            line += static_cast<int>(std::ranges::count(record.fields.back(), '\n'));
        } while (consume(text, {&delimiter, 1}));
        consume(text, "\r");
        consume(text, "\n");
        if (!std::ranges::all_of(record.fields, &std::string::empty)) records.push_back(record);
    }
    return records;
}

std::string csv_field(const std::string& text) {
    if (text.find_first_of(",\"\r\n") == std::string::npos) return text;
    return support::concat(std::quoted(text, '"', '"'));
}

}  // namespace tilecast::bench
