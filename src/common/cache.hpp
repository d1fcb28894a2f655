// A bounded cache that threads share, and that neither allocates nor blocks.
#pragma once

#include <tilecast/table.hpp>

#include <atomic>
#include <cstring>
#include <type_traits>

namespace tilecast::TILECAST_BACKEND {

/// A hash that is quick enough for every call. Each word is multiplied apart from the others, so that the
/// multiplications overlap.
template <class Key>
[[gnu::always_inline]] inline uint64_t hash_of_bytes(const Key& key) {
    static_assert(std::has_unique_object_representations_v<Key>, "padding would make equal keys differ");
    static_assert(sizeof(Key) % sizeof(uint64_t) == 0);
    constexpr uint64_t golden_ratio = 0x9e3779b97f4a7c15;

    uint64_t sum = 0, odd = golden_ratio;
#pragma GCC unroll 16
    for (size_t offset = 0; offset < sizeof(Key); offset += sizeof(uint64_t), odd *= golden_ratio) {
        uint64_t word = 0;
        std::memcpy(&word, reinterpret_cast<const char*>(&key) + offset, sizeof(word));
        sum += word * odd;
    }
    sum = (sum ^ sum >> 32) * golden_ratio;
    return sum ^ sum >> 32;
}

/// A key may lie in any slot of one small set, where the oldest makes room. A thread that finds its slot in
/// use misses, so values must be cheap enough to compute again.
template <class Key, class Value, size_t Slots, uint64_t (*Hash)(const Key&)>
class Cache {
public:
    bool find(const Key& key, Value& value) {
        const uint64_t hash = Hash(key);
        Set& set = sets_[hash % sets];
        for (unsigned way = 0; way < ways; ++way) {
            Slot& slot = slots_[hash % sets][way];
            if (set.tags[way].load(std::memory_order_relaxed) != tag_of(hash) || !slot.take()) continue;
            const bool found = std::memcmp(slot.key, &key, sizeof(Key)) == 0;
            if (found) value = slot.value;
            slot.release();
            if (found) return true;
        }
        return false;
    }

    void keep(const Key& key, const Value& value) {
        const uint64_t hash = Hash(key);
        Set& set = sets_[hash % sets];
        const unsigned way = set.kept.fetch_add(1, std::memory_order_relaxed) % ways;
        Slot& slot = slots_[hash % sets][way];
        if (!slot.take()) return;
        std::memcpy(slot.key, &key, sizeof(Key));
        slot.value = value;
        set.tags[way].store(tag_of(hash), std::memory_order_relaxed);
        slot.release();
    }

private:
    static_assert(std::has_unique_object_representations_v<Key>, "padding would make equal keys differ");

    static constexpr unsigned ways = 8, sets = Slots / ways;

    struct Slot {
        std::atomic_flag busy;
        /// As bytes, so that an empty cache is all zeros and takes no room in the library's file.
        alignas(Key) char key[sizeof(Key)] = {};
        Value value{};

        bool take() { return !busy.test_and_set(std::memory_order_acquire); }
        void release() { busy.clear(std::memory_order_release); }
    };

    struct Set {
        std::atomic<uint32_t> tags[ways] = {};  ///< 0 for an empty slot
        std::atomic<unsigned> kept = 0;
    };

    static uint32_t tag_of(uint64_t hash) { return static_cast<uint32_t>(hash >> 32) | 1; }

    Set sets_[sets];
    Slot slots_[sets][ways];
};

}  // namespace tilecast::TILECAST_BACKEND
