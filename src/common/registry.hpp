// Values that the first call makes, such as those for each library or device. They are never freed, since the
// destructor of a user's static may still call the library.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "common/message.hpp"

namespace tilecast::TILECAST_BACKEND {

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

}  // namespace tilecast::TILECAST_BACKEND
