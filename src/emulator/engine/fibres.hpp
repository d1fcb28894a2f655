// Fibres that hand control straight to one another.
#pragma once

#include "engine/pages.hpp"
#include "engine/sanitizers.hpp"

#include <cstddef>
#include <vector>

namespace tilecast::emulator {

/// Fibres 0 to count - 1, and the thread that runs them, which is number `count`.
class Fibres {
public:
    /// A fibre's work. It returns the number of the fibre that goes on.
    using Body = int (*)(void* context);

    static constexpr size_t stack_bytes = size_t{256} * 1024;

    Fibres(int count, Body body, void* context);
    Fibres(const Fibres&) = delete;
    Fibres& operator=(const Fibres&) = delete;
    ~Fibres();

    /// Puts every fibre at the start of its body. One that was suspended is dropped, not unwound.
    void restart();
    void switch_to(int fibre);

    [[nodiscard]] int current() const { return current_; }
    [[nodiscard]] int thread() const { return count_; }

    /// Whether the current fibre is too near the end of its stack to go on.
    [[nodiscard]] bool stack_is_full() const {
        return static_cast<const std::byte*>(__builtin_frame_address(0)) < stack_top(current_) - stack_bytes;
    }

private:
    union Slot;

    /// The spare room is for the engine, and for reporting a full stack. The odd cache line keeps the
    /// lanes' frames, which lie at the same depth, from falling into the same sets of the cache.
    static constexpr size_t stack_stride = stack_bytes + size_t{64} * 1024 + size_t{17} * 64;

    /// Fibre 0 runs first and has the highest stack, so a frame that is too large lands on unused ones.
    [[nodiscard]] std::byte* stack_top(int fibre) const {
        return stacks_.get() + static_cast<size_t>(count_ - fibre) * stack_stride;
    }

    /// Does the bookkeeping of a switch, and gives the slot to resume.
    Slot& leave_for(int fibre);

    int count_;
    Body body_;
    void* context_;
    Pages stacks_;
    std::vector<Slot> slots_;
    int current_;
    int previous_;
    sanitizer::Stack thread_stack_;
};

}  // namespace tilecast::emulator
