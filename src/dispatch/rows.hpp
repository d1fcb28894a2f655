// The dispatch table as ranges.
#pragma once

#include <tilecast/table.hpp>

#include <span>

namespace tilecast::TILECAST_BACKEND {

inline std::span<const TargetRow> targets_of(const tilecast_library& library) {
    return {library.targets, static_cast<size_t>(library.target_count)};
}

inline std::span<const InstanceRow> instances_of(const TargetRow& target) {
    return {target.instances, static_cast<size_t>(target.instance_count)};
}

}  // namespace tilecast::TILECAST_BACKEND
