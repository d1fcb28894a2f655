// What selection keeps of each library and device. The first call makes it, and it is never freed, since the
// destructor of a user's static may still run a product.
#pragma once

#include "dispatch/catalog.hpp"
#include "dispatch/device_target.hpp"
#include "dispatch/published.hpp"
#include "dispatch/tuning.hpp"

namespace tilecast::TILECAST_BACKEND {

struct LibraryState {
    explicit LibraryState(const tilecast_library& library) : catalog(library) {}

    const Catalog catalog;
    Published<Tuning> tuning;
};

tilecast_status state_of(const tilecast_library& library, LibraryState*& state);
tilecast_status find_device_target(const tilecast_library& library, int ordinal, const DeviceTarget*& on);
tilecast_status current_device_target(const tilecast_library& library, const DeviceTarget*& on);

}  // namespace tilecast::TILECAST_BACKEND
