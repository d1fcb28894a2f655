#include "tuning/parse.hpp"

#include <algorithm>
#include <charconv>
#include <span>

#include "common/argument_checks.hpp"

namespace tilecast::TILECAST_BACKEND {
namespace {

constexpr std::string_view byte_order_mark = "\xef\xbb\xbf", signature = "tilecast-tuning ", version = "1";
constexpr std::string_view header =
    "target,compute_units,measured_on,dtype,layout,scales,preshuffled,batch,grouped,gated,functor,n,k,m,"
    "instance,split_k,schedule,us";
constexpr auto columns = std::ranges::count(header, ',') + 1;

constexpr const char* flags[] = {"0", "1"};
constexpr const char* devices[] = {"gpu", "emulator"};
constexpr const char* schedules[] = {"grid", "persistent"};
constexpr const char* layouts[] = {"rcr", "rrr", "crr", "ccr", "rcc", "rrc", "crc", "ccc"};

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_in_name(char c) {
    return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}
bool is_digits(std::string_view text) { return !text.empty() && std::ranges::all_of(text, is_digit); }

/// Removes the text up to the separator, and returns it without the blanks around it.
std::string_view take(std::string_view& text, char separator) {
    constexpr std::string_view blanks = " \t\r";
    const size_t end = std::min(text.find(separator), text.size());
    std::string_view piece = text.substr(0, end);
    text.remove_prefix(std::min(end + 1, text.size()));
    piece.remove_prefix(std::min(piece.find_first_not_of(blanks), piece.size()));
    return piece.substr(0, piece.find_last_not_of(blanks) + 1);
}

/// A spreadsheet fills each line with empty cells, up to the longest.
std::string_view unpadded(std::string_view line) { return line.substr(0, line.find_last_not_of(", \t") + 1); }

/// Short, and safe on a terminal.
std::string quoted(std::string_view text) {
    constexpr size_t most = 60;
    std::string shown = "\"";
    for (const char c : text.substr(0, most)) shown += c >= ' ' && c <= '~' ? c : '?';
    return shown + (text.size() > most ? "...\"" : "\"");
}

/// A spreadsheet's errors, such as #REF!, start as a comment does. A row that was commented out goes on with
/// a blank or with its target, and the tuner's marks are in lower case too.
bool is_spoilt_row(std::string_view comment) {
    if (std::ranges::count(comment, ',') + 1 < columns) return false;
    const char first = comment[comment.find_first_not_of('#')];
    return first != ' ' && first != '\t' && (first < 'a' || first > 'z');
}

/// One line's fields, in order. It remembers the first that is wrong.
class Fields {
public:
    explicit Fields(std::string_view line) : rest_(line) {}

    const std::string& error() const { return error_; }

    void column_name() {
        if (next() != column_) refuse("the header's name for this column, " + std::string(column_));
    }

    std::string_view name() {
        if (next().empty() || !std::ranges::all_of(field_, is_in_name))
            refuse("a name of letters, digits and _");
        return field_;
    }

    std::string_view functor() {
        if (!std::ranges::all_of(next(), [](char c) { return is_in_name(c) || c == ':'; }))
            refuse("a C++ name, or nothing");
        return field_;
    }

    int number(int least) {
        int value = -1;
        if (is_digits(next())) std::from_chars(field_.data(), field_.data() + field_.size(), value);
        if (value < least || value > largest_size)
            refuse("a whole number from " + std::to_string(least) + " to " + std::to_string(largest_size));
        return value;
    }

    /// Not by strtod, which follows the program's locale.
    double time() {
        constexpr size_t most_digits = 32;
        const size_t point = next().find('.');
        const std::string_view whole = field_.substr(0, point);
        const std::string_view fraction = point == std::string_view::npos ? "0" : field_.substr(point + 1);
        double value = 0, divisor = 1;
        if (is_digits(whole) && is_digits(fraction) && field_.size() <= most_digits) {
            for (const char digit : whole) value = 10 * value + (digit - '0');
            for (const char digit : fraction) {
                value = 10 * value + (digit - '0');
                divisor *= 10;
            }
        }
        if (value == 0) refuse("a time above 0, such as 21.4");
        return value / divisor;
    }

    /// The word's index.
    uint8_t one_of(std::span<const char* const> words) {
        const auto found = std::find(words.begin(), words.end(), next());
        if (found != words.end()) return static_cast<uint8_t>(found - words.begin());
        std::string expected = "one of";
        for (const char* word : words) (expected += ' ') += word;
        refuse(expected);
        return 0;
    }

    bool flag() { return one_of(flags) == 1; }

    void dtypes(ProblemKey& key) {
        if (!read_dtypes(next(), key)) refuse("a product's types, such as bf16, fp16i4 or e4m3_e4m3_bf16");
    }

private:
    std::string_view next() {
        column_ = take(names_, ',');
        return field_ = take(rest_, ',');
    }

    void refuse(const std::string& expected) {
        if (error_.empty())
            error_ = std::string(column_) + " is " + quoted(field_) + "; expected " + expected;
    }

    std::string_view rest_, names_ = header, column_, field_;
    std::string error_;
};

// Each of these returns what is wrong, or nothing.

std::string check_version(std::string_view line) {
    if (!line.starts_with(signature)) {
        return "expected \"" + std::string(signature) + std::string(version) + "\", found " + quoted(line);
    }
    line.remove_prefix(signature.size());
    if (line == version) return {};
    return "the table has version " + quoted(line) + ", and this library reads version " +
           std::string(version);
}

std::string check_width(std::string_view line) {
    const auto found = std::ranges::count(line, ',') + 1;
    if (found == columns) return {};
    return "expected " + std::to_string(columns) + " fields, found " + std::to_string(found);
}

std::string check_header(std::string_view line) {
    Fields fields(line);
    for (int column = 0; column < columns; ++column) fields.column_name();
    return fields.error();
}

std::string read_row(std::string_view line, WrittenRow& row) {
    Fields fields(line);
    row.target = fields.name();
    row.units = fields.number(1);
    row.emulated = fields.one_of(devices) == 1;
    fields.dtypes(row.key);
    std::copy_n(layouts[fields.one_of(layouts)], row.key.layout.size(), row.key.layout.begin());
    row.key.scales = fields.one_of(scale_kinds);
    row.key.preshuffled = fields.flag();
    row.key.batches = fields.number(1);
    row.key.grouped = fields.flag();
    row.key.gated = fields.flag();
    row.functor = fields.functor();
    row.key.n = fields.number(1);
    row.key.k = fields.number(0);
    row.m = fields.number(1);
    row.instance = fields.name();
    row.split_k = fields.number(1);
    row.schedule = TILECAST_SCHEDULE_GRID + fields.one_of(schedules);
    row.microseconds = fields.time();
    return fields.error();
}

}  // namespace

ParsedTuning parse_tuning(std::string_view text, std::string_view file) {
    if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
    const bool ends_in_line_break = text.ends_with('\n');
    ParsedTuning parsed;
    int number = 0, meaningful = 0;
    const auto place = [&] { return std::string(file) + ':' + std::to_string(number) + ": "; };
    const auto refusal = [&](const std::string& error) { return ParsedTuning{{}, {}, place() + error}; };
    while (!text.empty()) {
        ++number;
        const std::string_view line = unpadded(take(text, '\n'));
        if (line.starts_with('#') && is_spoilt_row(line)) {
            parsed.warnings.push_back(place() + "this row is skipped, since its target is " +
                                      quoted(line.substr(0, line.find(','))));
        }
        if (line.empty() || line.starts_with('#')) continue;
        std::string error = ++meaningful == 1 ? check_version(line) : check_width(line);
        if (error.empty() && meaningful == 2) error = check_header(line);
        if (error.empty() && meaningful > 2) {
            error = read_row(line, parsed.rows.emplace_back());
            parsed.rows.back().line = number;
        }
        if (error.empty() && text.empty() && !ends_in_line_break)
            error = "the last line has no line break, so the table may have been cut short";
        if (error.empty()) continue;
        if (line.find_first_of(";\"") != std::string_view::npos)
            error += "; save the table with commas, and without quotes";
        return refusal(error);
    }
    ++number;
    if (meaningful < 2) return refusal(meaningful == 0 ? "the table is empty" : "the table has no header");
    return parsed;
}

}  // namespace tilecast::TILECAST_BACKEND
