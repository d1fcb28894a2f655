// Read-copy-update: one thread replaces a value while others read it, and neither side waits for the other.
#pragma once

#include <tilecast/table.hpp>

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

namespace tilecast::TILECAST_BACKEND {

/// Old values are freed by the first replacement that finds no reader.
template <class Value>
class RcuPointer {
public:
    class Reader {
    public:
        explicit Reader(const RcuPointer& source) : source_(source) {
            ++source_.readers_;
            value_ = source_.current_;
        }
        Reader(const Reader&) = delete;
        Reader& operator=(const Reader&) = delete;
        ~Reader() { --source_.readers_; }

        const Value& operator*() const { return *value_; }
        const Value* operator->() const { return value_; }

    private:
        const RcuPointer& source_;
        const Value* value_;
    };

    /// Only after the first replace().
    Reader read() const { return Reader(*this); }

    /// A later read() sees this version's value, or a newer one.
    uint64_t version() const { return version_.load(std::memory_order_acquire); }

    void replace(Value value) {
        const std::scoped_lock lock(mutex_);
        kept_.push_back(std::make_unique<const Value>(std::move(value)));
        current_ = kept_.back().get();
        ++version_;
        if (readers_ == 0) kept_.erase(kept_.begin(), kept_.end() - 1);
    }

private:
    std::atomic<const Value*> current_ = nullptr;
    std::atomic<uint64_t> version_ = 0;
    mutable std::atomic<int> readers_ = 0;
    std::mutex mutex_;
    std::vector<std::unique_ptr<const Value>> kept_;
};

}  // namespace tilecast::TILECAST_BACKEND
