// Device memory for A, B and C: allocated and filled once, then viewed as many copies of each shape.
#pragma once

#include <functional>
#include <vector>

#include "support/gpu.hpp"
#include "support/layout.hpp"

namespace tilecast::bench {

struct Operands {
    const void* a;
    const void* b;
    void* c;
    int64_t b_copy;  ///< which of the pool's copies `b` is
};

/// Queues one GEMM on the benchmark's stream.
using Launch = std::function<void(const Operands&)>;

/// A graph grows no longer to fill its time, so more copies than this are of no use.
inline constexpr int64_t max_launches = support::emulated ? 1 : 2048;

class OperandPool {
public:
    /// All of `gemms` have the same data types.
    OperandPool(const support::Stream& stream, const std::vector<support::Gemm>& gemms);

    /// Among how many sets of operands launches must rotate for each to find its inputs out of the cache.
    int64_t sets_past_cache(const support::Gemm& gemm) const;

    /// The operands of a graph's launch `index`.
    Operands operands(const support::Gemm& gemm, int64_t index) const;

    int64_t b_copies(const support::Gemm& gemm) const { return rings(gemm).b.copies; }

    /// Holds every B of every shape.
    const support::DeviceBuffer& b_memory() const { return b_; }

    /// Queues writes that push everything else out of the cache.
    void evict() const;

private:
    struct Ring {
        size_t pitch;
        int64_t copies;

        size_t offset(int64_t index) const { return index % copies * pitch; }
    };
    struct Rings {
        Ring a, b, c;
    };

    int64_t copies_past_cache(size_t bytes) const;
    Rings rings(const support::Gemm& gemm) const;
    support::DeviceBuffer allocate(const std::vector<support::Gemm>& gemms, Ring Rings::* operand,
                                   const char* name) const;

    const support::Stream* stream_;
    support::DeviceBuffer eviction_;
    support::DeviceBuffer a_, b_, c_;
};

}  // namespace tilecast::bench
