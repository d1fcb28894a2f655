#include "runtime/device_target.hpp"

#include <utility>

#include "common/registry.hpp"
#include "common/rows.hpp"

namespace tilecast::TILECAST_BACKEND {
namespace {

constinit Registry<std::pair<const tilecast_library*, int>, const DeviceTarget> devices;

}  // namespace

DeviceTarget match_target(const tilecast_library& library, const Device& device) {
    DeviceTarget best{device, nullptr};
    int best_affinity = 0;
    for (const TargetRow& target : targets_of(library)) {
        if (const int affinity = gpu::affinity(device, target); affinity > best_affinity) {
            best.target = &target;
            best_affinity = affinity;
        }
    }
    return best;
}

tilecast_status find_device_target(const tilecast_library& library, int ordinal, const DeviceTarget*& on) {
    return devices.get({&library, ordinal}, on, [&](std::unique_ptr<const DeviceTarget>& made) {
        Device device{};
        TILECAST_TRY(gpu::describe_device(library, ordinal, device));
        made = std::make_unique<const DeviceTarget>(match_target(library, device));
        return TILECAST_SUCCESS;
    });
}

tilecast_status current_device_target(const tilecast_library& library, const DeviceTarget*& on) {
    int ordinal = 0;
    TILECAST_TRY(gpu::current_device(ordinal));
    return find_device_target(library, ordinal, on);
}

tilecast_status refuse_device(const char* kind, const tilecast_library& library, const Device& device) {
    fail(TILECAST_UNSUPPORTED_DEVICE, "%s %s does not run on this GPU, a %s; it was built for", kind,
         library.name, device.architecture);
    add_targets_to_message(library);
    return TILECAST_UNSUPPORTED_DEVICE;
}

}  // namespace tilecast::TILECAST_BACKEND
