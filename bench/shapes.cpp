#include "bench/shapes.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <fstream>
#include <iostream>
#include <optional>
#include <stdexcept>

#include "bench/csv.hpp"
#include "support/text.hpp"

namespace tilecast::bench {
namespace {

using support::concat;

std::string lower_case(std::string text) {
    for (char& letter : text) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    return text;
}

int64_t parse_size(const std::string& text, const char* name, const std::string& place) {
    int64_t value = 0;
    const char* const end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data(), end, value);
    // Data frames write 4096.0. Three zeros are refused, since 4.000 is four thousand in much of the world.
    const std::string_view rest(stop, end);
    const bool whole = rest.empty() || rest == ".0" || rest == ".00" || rest == ",0" || rest == ",00";
    if (error != std::errc{} || !whole || value < 1 || value > support::max_size) {
        throw std::invalid_argument(concat(place, ": ", name, " is '", text,
                                           "'; write a whole number from 1 to ", support::max_size,
                                           " in digits alone"));
    }
    return value;
}

support::Size parse_sizes(const std::string& m, const std::string& n, const std::string& k,
                          const std::string& place) {
    return {parse_size(m, "m", place), parse_size(n, "n", place), parse_size(k, "k", place)};
}

std::optional<size_t> find_column(const Record& header, std::string_view name) {
    const auto found = std::ranges::find(header.fields, name, lower_case);
    if (found == header.fields.end()) return std::nullopt;
    return found - header.fields.begin();
}

bool is_header(const Record& record) {
    return find_column(record, "m") && find_column(record, "n") && find_column(record, "k");
}

/// Says which columns have no effect, and refuses a header that leaves open which one to read.
void review_header(const Record& header, const std::string& path) {
    std::string unused;
    for (size_t i = 0; i < header.fields.size(); ++i) {
        const std::string name = lower_case(header.fields[i]);
        if (name != "m" && name != "n" && name != "k" && name != "group") {
            if (!name.empty()) unused += concat(unused.empty() ? "" : ", ", header.fields[i]);
        } else if (find_column(header, name) != i) {
            throw std::invalid_argument(concat(path, ":", header.line, ": two columns are named ", name));
        }
    }
    if (!unused.empty()) std::cerr << path << ": note: these columns are not used: " << unused << "\n";
}

/// A spreadsheet labels its sums in the row's first cell that is not empty: "Total", "Grand Total", "decode
/// Total".
bool is_total(const Record& row) {
    std::string label = lower_case(*std::ranges::find_if_not(row.fields, &std::string::empty));
    if (label.ends_with(':')) label.pop_back();
    return !row.unclosed_quote && (label == "total" || label == "totals" || label == "subtotal" ||
                                   label == "sum" || label.ends_with(" total"));
}

Shape read_row(const Record& header, const Record& row, const std::string& path) {
    const std::string place = concat(path, ":", row.line);
    if (row.unclosed_quote) throw std::invalid_argument(concat(place, ": a quote is never closed"));
    for (size_t i = header.fields.size(); i < row.fields.size(); ++i) {
        if (!row.fields[i].empty()) {
            throw std::invalid_argument(concat(place, ": the row has ", row.fields.size(),
                                               " fields, but the header has ", header.fields.size()));
        }
    }
    const auto field = [&](std::string_view name) {
        const std::optional<size_t> column = find_column(header, name);
        return column && *column < row.fields.size() ? row.fields[*column] : std::string();
    };
    return {field("group"), parse_sizes(field("m"), field("n"), field("k"), place)};
}

std::string read_text(const std::string& path) {
    const std::ifstream file(path, std::ios::binary);
    if (!file) throw std::invalid_argument(concat("cannot read ", path));
    std::string text = concat(file.rdbuf());
    if (text.find('\0') != std::string::npos) {
        throw std::invalid_argument(concat(path, " is not UTF-8 text; save it as \"CSV UTF-8\""));
    }
    return text;
}

}  // namespace

Shape parse_shape(const std::string& text) {
    const std::vector<Record> records = parse_csv(lower_case(text), 'x');
    const std::string place = concat("--shape ", text);
    if (records.size() != 1 || records[0].fields.size() != 3) {
        throw std::invalid_argument(concat(place, ": write MxNxK, such as 4096x4096x1024"));
    }
    const std::vector<std::string>& sizes = records[0].fields;
    return {"", parse_sizes(sizes[0], sizes[1], sizes[2], place)};
}

std::vector<Shape> read_shapes(const std::string& path) {
    const std::string text = read_text(path);
    for (const char delimiter : {',', ';', '\t', '|'}) {
        const std::vector<Record> records = parse_csv(text, delimiter);
        const auto header = std::ranges::find_if(records, is_header);  // a title may come before it
        if (header == records.end()) continue;
        review_header(*header, path);
        std::vector<Shape> shapes;
        for (auto row = header + 1; row != records.end(); ++row) {
            if (is_total(*row)) {
                std::cerr << path << ":" << row->line
                          << ": note: this row is taken for a total, not a shape\n";
            } else if (row->fields != header->fields) {
                shapes.push_back(read_row(*header, *row, path));
            }
        }
        if (shapes.empty()) throw std::invalid_argument(concat(path, " has no shapes below its header"));
        return shapes;
    }
    throw std::invalid_argument(concat(path, " has no header line that names the columns m, n and k"));
}

}  // namespace tilecast::bench
