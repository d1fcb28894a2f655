#include "bench/operands.hpp"

#include <algorithm>

#include "support/device_reference.hpp"
#include "support/text.hpp"

namespace tilecast::bench {

using support::Gemm;

OperandPool::OperandPool(const support::Stream& stream, const std::vector<Gemm>& gemms)
    : stream_(&stream),
      eviction_(support::device().eviction_bytes, "clearing the cache"),
      a_(allocate(gemms, &Rings::a, "A")),
      b_(allocate(gemms, &Rings::b, "B")),
      c_(allocate(gemms, &Rings::c, "C")) {
    support::randomize(stream, a_, gemms.at(0).a.type, 1, gemms.at(0).c.type);
    support::randomize(stream, b_, gemms.at(0).b.type, 2, gemms.at(0).c.type);
}

int64_t OperandPool::copies_past_cache(size_t bytes) const {
    return static_cast<int64_t>(1 + (eviction_.size() + bytes - 1) / bytes);
}

int64_t OperandPool::sets_past_cache(const Gemm& gemm) const {
    return copies_past_cache(gemm.a.bytes() + gemm.b.bytes());
}

OperandPool::Rings OperandPool::rings(const Gemm& gemm) const {
    const int64_t sets = std::min(sets_past_cache(gemm), max_launches);
    return {{gemm.a.pitch(), sets},
            {gemm.b.pitch(), sets},
            {gemm.c.pitch(), std::min(sets, copies_past_cache(gemm.c.bytes()))}};
}

support::DeviceBuffer OperandPool::allocate(const std::vector<Gemm>& gemms, Ring Rings::* operand,
                                            const char* name) const {
    const auto bytes = [&](const Gemm& gemm) {
        const Ring ring = rings(gemm).*operand;
        return ring.pitch * ring.copies;
    };
    const Gemm& largest = *std::ranges::max_element(gemms, {}, bytes);
    return {bytes(largest), support::concat(name, " of ", largest.size().text())};
}

Operands OperandPool::operands(const Gemm& gemm, int64_t index) const {
    const auto [a, b, c] = rings(gemm);
    return {a_.data() + a.offset(index), b_.data() + b.offset(index), c_.data() + c.offset(index),
            index % b.copies};
}

void OperandPool::evict() const { stream_->fill(eviction_.data(), 0, eviction_.size()); }

}  // namespace tilecast::bench
