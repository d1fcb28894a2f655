#include <tilecast/emulator/testing.hpp>

#include "engine/finding.hpp"

#include <algorithm>
#include <iomanip>
#include <tuple>
#include <utility>

namespace tilecast::emulator {
namespace {

thread_local AccessCounter* innermost_counter = nullptr;

auto key_of(const AccessCount& count) {
    return std::tuple(!count.in_loop, count.kind, std::string_view(count.file), count.line, count.bytes);
}

const char* name_of(AccessKind kind) {
    constexpr const char* names[] = {"LDS read", "LDS transposed read", "LDS write", "global read",
                                     "global write"};
    return names[static_cast<int>(kind)];
}

/// The file's folder and name, and the line.
std::string place_of(const AccessCount& count) {
    const size_t folder = count.file.rfind('/', count.file.rfind('/') - 1) + 1;
    return text(count.file.substr(folder), ':', count.line);
}

using Cells = std::vector<std::string>;

Cells cells_of(const AccessCount& count) {
    const AccessCost& cost = count.cost;
    const auto in_lds = [&](uint64_t figure) { return is_in_lds(count.kind) ? text(figure) : "-"; };
    return {count.in_loop ? "loop" : "outside",
            name_of(count.kind),
            place_of(count),
            text(count.bytes * 8),
            text(cost.instructions),
            in_lds(cost.phases),
            in_lds(cost.conflicts),
            in_lds(cost.ways),
            cost.line_bytes > 0 ? text(100 * cost.used_bytes / cost.line_bytes, '%') : "-",
            text(cost.assumed ? "assumed " : "", cost.uneven ? "uneven" : "")};
}

}  // namespace

AccessCost& AccessCost::operator+=(const AccessCost& other) {
    instructions += other.instructions;
    uneven |= other.uneven;
    phases += other.phases;
    conflicts += other.conflicts;
    ways = std::max(ways, other.ways);
    assumed |= other.assumed;
    used_bytes += other.used_bytes;
    line_bytes += other.line_bytes;
    return *this;
}

AccessCounter::AccessCounter() : outer_(std::exchange(innermost_counter, this)) {}

AccessCounter::~AccessCounter() { innermost_counter = outer_; }

AccessCounter* AccessCounter::of_this_thread() { return innermost_counter; }

void AccessCounter::add(const AccessCount& count) {
    const std::scoped_lock lock(mutex_);
    const auto place = std::ranges::lower_bound(counts_, key_of(count), {}, key_of);
    if (place != counts_.end() && key_of(*place) == key_of(count)) {
        place->cost += count.cost;
    } else {
        counts_.insert(place, count);
    }
}

std::string table_of(const std::vector<AccessCount>& counts) {
    constexpr size_t first_figure = 3;
    std::vector<Cells> rows{
        {"part", "access", "line", "bits", "instructions", "phases", "conflicts", "ways", "used", "notes"}};
    for (const AccessCount& count : counts) rows.push_back(cells_of(count));
    std::vector<int> widths(rows[0].size());
    for (const Cells& row : rows) {
        for (size_t i = 0; i < row.size(); ++i)
            widths[i] = std::max(widths[i], static_cast<int>(row[i].size()));
    }

    std::string table;
    for (const Cells& row : rows) {
        for (size_t i = 0; i < row.size(); ++i) {
            const bool is_figure = i >= first_figure && i + 1 < row.size();
            table += text(is_figure ? std::right : std::left, std::setw(widths[i]), row[i], "  ");
        }
        table.erase(table.find_last_not_of(' ') + 1);
        table += '\n';
    }
    return table;
}

}  // namespace tilecast::emulator
