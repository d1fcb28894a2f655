// A bounded cache that threads share, and that neither allocates nor blocks.
#pragma once

#include <tilecast/table.hpp>

#include <atomic>

namespace tilecast::TILECAST_BACKEND {

/// Each hash has one slot. A thread that finds its slot in use misses, so values must be cheap enough to
/// compute again.
template <class Key, class Value, size_t Slots>
class Cache {
public:
    bool find(size_t hash, const Key& key, Value& value) {
        Slot& slot = slots_[hash % Slots];
        if (slot.busy.test_and_set(std::memory_order_acquire)) return false;
        const bool found = slot.filled && slot.key == key;
        if (found) value = slot.value;
        slot.busy.clear(std::memory_order_release);
        return found;
    }

    void keep(size_t hash, const Key& key, const Value& value) {
        Slot& slot = slots_[hash % Slots];
        if (slot.busy.test_and_set(std::memory_order_acquire)) return;
        slot.filled = true;
        slot.key = key;
        slot.value = value;
        slot.busy.clear(std::memory_order_release);
    }

private:
    struct Slot {
        std::atomic_flag busy;
        bool filled = false;
        Key key{};
        Value value{};
    };

    Slot slots_[Slots];
};

}  // namespace tilecast::TILECAST_BACKEND
