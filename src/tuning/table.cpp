#include "tuning/table.hpp"

#include <algorithm>
#include <tuple>
#include <unordered_set>

namespace tilecast::TILECAST_BACKEND {
namespace {

/// The factor by which a row's M may differ from the problem's.
constexpr int64_t reach = 2;

bool is_near(const TuningRow& row, int m) { return row.m <= reach * m && m <= reach * row.m; }

}  // namespace

Tuning::Tuning(const Catalog& catalog, std::span<const WrittenRow> rows, std::string_view file) {
    const bool emulated = std::string_view(catalog.library().backend->name) == "emulator";
    const auto place = [&](const WrittenRow& row) {
        return std::string(file) + ':' + std::to_string(row.line) + ": ";
    };
    std::unordered_set<std::string_view> missing;
    bool met_target = false, met_emulated = false;
    for (const WrittenRow& row : rows) {
        const TargetRow* const target = catalog.find_target(row.target);
        if (target == nullptr) continue;
        met_target = true;
        if (row.emulated && !emulated) {
            if (!met_emulated) warn(place(row) + "rows measured on the emulator do not apply to a GPU");
            met_emulated = true;
            continue;
        }
        const Catalog::Entry* const entry = catalog.find_instance(row.instance);
        if (entry == nullptr && missing.insert(row.instance).second) {
            warn(place(row) + "library " + catalog.library().name + " has no instance " +
                 std::string(row.instance) + ", so its rows are passed over");
        }
        ProblemKey key = row.key;
        if (!row.functor.empty()) {
            const FunctorRow* const functor = catalog.find_functor(row.functor);
            if (functor == nullptr) continue;
            key.functor = functor->name;
        }
        rows_[key].push_back({target, entry != nullptr ? *entry : Catalog::Entry{}, row.units, row.m,
                              row.split_k, row.schedule, row.line, row.microseconds});
    }
    if (!rows.empty() && !met_target) {
        warn(place(rows.front()) + "the table is for " + std::string(rows.front().target) +
             ", and has no row for a target of library " + catalog.library().name);
    }
    for (auto& [key, same] : rows_) {
        std::ranges::sort(same, {}, [](const TuningRow& row) {
            return std::tuple(row.target, row.units, row.m, row.microseconds, row.line);
        });
    }
}

NearRows Tuning::find(const ProblemKey& key, int m, const TargetRow& target, int units) const {
    const auto found = rows_.find(key);
    if (found == rows_.end()) return {};
    const auto device_of = [](const TuningRow& row) { return std::pair(row.target, row.units); };
    const std::span<const TuningRow> ours =
        std::ranges::equal_range(found->second, std::pair(&target, units), {}, device_of);
    const auto at = [&](int rows) -> std::span<const TuningRow> {
        return std::ranges::equal_range(ours, rows, {}, &TuningRow::m);
    };

    NearRows near;
    near.exact = at(m);
    const auto first = near.exact.begin(), last = near.exact.end();
    if (first != ours.begin() && is_near(first[-1], m)) near.below = at(first[-1].m);
    if (last != ours.end() && is_near(*last, m)) near.above = at(last->m);
    if (!near.exact.empty() || !near.below.empty() || !near.above.empty() ||
        ours.size() == found->second.size())
        return near;
    for (const TuningRow& row : found->second) {
        if (row.target != &target || !is_near(row, m)) continue;
        near.other_units = &row;
        if (row.m >= m) break;
    }
    return near;
}

}  // namespace tilecast::TILECAST_BACKEND
