#include "runtime/devices.hpp"

#include <tilecast/emulator/testing.hpp>

#include "engine/finding.hpp"
#include "engine/pages.hpp"
#include "runtime/errors.hpp"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <mutex>
#include <optional>
#include <string_view>
#include <vector>

namespace tilecast::emulator {
namespace {

constexpr const char* variable = "TILECAST_EMULATED_DEVICES";
/// The device that runs any target.
constexpr const char* any_target = "emulator";
/// Few, so that a persistent kernel loops even on a small problem.
constexpr int default_compute_units = 8;
constexpr size_t kib = 1024;

/// Reads "gfx942", "gfx942:304" or "gfx942:sramecc+:xnack-:304".
hipDeviceProp_t parse_device(std::string_view entry) {
    hipDeviceProp_t device{};
    device.multiProcessorCount = default_compute_units;
    std::string_view target = entry;
    bool valid = true;
    if (const size_t colon = entry.rfind(':');
        colon != std::string_view::npos && !entry.ends_with('+') && !entry.ends_with('-')) {
        target = entry.substr(0, colon);
        const char* end = entry.data() + entry.size();
        const auto [stop, error] = std::from_chars(entry.data() + colon + 1, end, device.multiProcessorCount);
        valid = error == std::errc{} && stop == end && device.multiProcessorCount > 0;
    }
    if (!valid || target.size() >= sizeof(device.gcnArchName) ||
        !(target == any_target || target.starts_with("gfx"))) {
        throw HipError(hipErrorInvalidValue,
                       text(variable, ": '", entry,
                            "' is not a target with an optional count of compute units, such as gfx942:304"));
    }

    target.copy(device.gcnArchName, target.size());
    const std::string name =
        target == any_target ? "tilecast CPU emulator" : text("tilecast CPU emulator as ", target);
    name.copy(device.name, sizeof(device.name) - 1);
    device.totalGlobalMem = device_memory_bytes();
    device.sharedMemPerBlock = (target == any_target || target.starts_with("gfx950") ? 160 : 64) * kib;
    device.warpSize = target.starts_with("gfx1") ? 32 : 64;
    device.maxThreadsPerBlock = 1024;
    device.l2CacheSize = 4 * kib * kib;
    return device;
}

std::vector<hipDeviceProp_t> parse_devices(std::string_view list) {
    if (list.empty()) list = any_target;
    if (list == "none") throw HipError(hipErrorNoDevice, text("no device: ", variable, " is 'none'"));
    std::vector<hipDeviceProp_t> devices;
    for (size_t start = 0; start <= list.size();) {
        const size_t end = std::min(list.find(',', start), list.size());
        devices.push_back(parse_device(list.substr(start, end - start)));
        start = end + 1;
    }
    return devices;
}

class Devices {
public:
    void set(const char* list) {
        const std::scoped_lock lock(mutex_);
        list_ = list != nullptr ? std::optional<std::string>(list) : std::nullopt;
        devices_.clear();
    }

    int count() {
        const std::scoped_lock lock(mutex_);
        load();
        return static_cast<int>(devices_.size());
    }

    hipDeviceProp_t at(int index) {
        const std::scoped_lock lock(mutex_);
        load();
        if (index < 0 || static_cast<size_t>(index) >= devices_.size()) {
            throw HipError(hipErrorInvalidDevice,
                           text("no device ", index, ": the emulator has ", devices_.size()));
        }
        return devices_[index];
    }

private:
    void load() {
        if (!devices_.empty()) return;
        const char* list = list_ ? list_->c_str() : std::getenv(variable);
        devices_ = parse_devices(list != nullptr ? list : "");
    }

    std::mutex mutex_;
    std::optional<std::string> list_;
    std::vector<hipDeviceProp_t> devices_;
};

Devices& devices() {
    static Devices& all = *new Devices;  // never destroyed: the destructor of a user's static may call HIP
    return all;
}

thread_local int current_index = 0;

int attribute_of(const hipDeviceProp_t& device, hipDeviceAttribute_t attribute) {
    switch (attribute) {
        case hipDeviceAttributeL2CacheSize:
            return device.l2CacheSize;
        case hipDeviceAttributeMaxSharedMemoryPerBlock:
            return static_cast<int>(device.sharedMemPerBlock);
        case hipDeviceAttributeMaxThreadsPerBlock:
            return device.maxThreadsPerBlock;
        case hipDeviceAttributeMultiprocessorCount:
            return device.multiProcessorCount;
        case hipDeviceAttributeWarpSize:
            return device.warpSize;
    }
    throw HipError(hipErrorInvalidValue, "unknown device attribute");
}

}  // namespace

hipDeviceProp_t current_device() { return devices().at(current_index); }

size_t device_memory_bytes() {
    // Even a small host can hold a matrix whose strides pass 4 GiB, as its padding is never touched.
    constexpr auto least = static_cast<size_t>(std::min<uint64_t>(uint64_t{16} << 30, SIZE_MAX));
    static const size_t bytes = std::max(physical_memory_bytes(), least);
    return bytes;
}

hipError_t set_devices(const char* list) {
    return guarded([&] {
        devices().set(list);
        current_index = 0;
        devices().count();
    });
}

hipError_t hip::hipGetDeviceCount(int* count) {
    return guarded([&] {
        *required(count, "count") = 0;
        *count = devices().count();
    });
}

hipError_t hip::hipGetDevice(int* device) {
    return guarded([&] {
        current_device();
        *required(device, "device") = current_index;
    });
}

hipError_t hip::hipSetDevice(int device) {
    return guarded([&] {
        devices().at(device);
        current_index = device;
    });
}

hipError_t hip::hipGetDeviceProperties(hipDeviceProp_t* properties, int device) {
    return guarded([&] { *required(properties, "properties") = devices().at(device); });
}

hipError_t hip::hipDeviceGetAttribute(int* value, hipDeviceAttribute_t attribute, int device) {
    return guarded([&] { *required(value, "value") = attribute_of(devices().at(device), attribute); });
}

hipError_t hip::hipDeviceSynchronize() { return guarded(current_device); }

}  // namespace tilecast::emulator
