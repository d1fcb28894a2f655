// The dispatch table as ranges.
#pragma once

#include <tilecast/core/matrix.hpp>
#include <tilecast/table.hpp>

#include <span>
#include <string_view>

namespace tilecast::TILECAST_BACKEND {

inline std::span<const TargetRow> targets_of(const tilecast_library& library) {
    return {library.targets, static_cast<size_t>(library.target_count)};
}

inline std::span<const InstanceRow> instances_of(const TargetRow& target) {
    return {target.instances, static_cast<size_t>(target.instance_count)};
}

inline bool takes_preshuffled_b(const InstanceRow& instance) {
    return std::string_view(instance.pipeline) == "preshuffle";
}

// Of a fast instance. The API's B is K x N, so it is the column-major one that has K contiguous.
inline Major a_major(const InstanceRow& instance) { return instance.layout[0] == 'c' ? Major::mn : Major::k; }
inline Major b_major(const InstanceRow& instance) { return instance.layout[1] == 'r' ? Major::mn : Major::k; }

/// Whether the instance is made for a column-major C. Its kernel takes C, and the partial sums, transposed.
inline bool stores_columns(const InstanceRow& instance) { return instance.layout[2] == 'c'; }

}  // namespace tilecast::TILECAST_BACKEND
