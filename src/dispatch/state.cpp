#include "dispatch/state.hpp"

#include "dispatch/host_memory.hpp"
#include "dispatch/load_tuning.hpp"
#include "dispatch/rows.hpp"

namespace tilecast::TILECAST_BACKEND {
namespace {

/// A list that only grows, and whose readers take no lock.
template <class Key, class Value>
class Registry {
public:
    /// `make` fills in a unique_ptr. If it fails, the next call tries again.
    template <class Make>
    tilecast_status get(const Key& key, Value*& value, const Make& make) {
        return find(key, value) ? TILECAST_SUCCESS : add(key, value, make);
    }

private:
    template <class Make>
    [[gnu::cold, gnu::noinline]] tilecast_status add(const Key& key, Value*& value, const Make& make) {
        return with_host_memory([&] {
            const std::scoped_lock lock(mutex_);
            if (find(key, value)) return TILECAST_SUCCESS;
            std::unique_ptr<Value> made;
            TILECAST_TRY(make(made));
            value = made.get();
            first_ = new Node{key, std::move(made), first_};
            return TILECAST_SUCCESS;
        });
    }

    struct Node {
        Key key;
        std::unique_ptr<Value> value;
        const Node* next;
    };

    bool find(const Key& key, Value*& value) const {
        for (const Node* node = first_.load(std::memory_order_acquire); node != nullptr; node = node->next) {
            if (node->key != key) continue;
            value = node->value.get();
            return true;
        }
        return false;
    }

    std::atomic<const Node*> first_ = nullptr;
    std::mutex mutex_;
};

constinit Registry<const tilecast_library*, LibraryState> states;
constinit Registry<std::pair<const tilecast_library*, int>, const DeviceTarget> devices;

}  // namespace

tilecast_status state_of(const tilecast_library& library, LibraryState*& state) {
    return states.get(&library, state, [&](std::unique_ptr<LibraryState>& made) {
        made = std::make_unique<LibraryState>(library);
        made->tuning.replace(first_tuning(made->catalog));
        return TILECAST_SUCCESS;
    });
}

DeviceTarget match_target(const tilecast_library& library, const Device& device) {
    DeviceTarget best{device, nullptr};
    int best_affinity = 0;
    for (const TargetRow& target : targets_of(library)) {
        if (const int affinity = gpu::affinity(device, library, target); affinity > best_affinity) {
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

}  // namespace tilecast::TILECAST_BACKEND
