#include "bench/our_b.hpp"

#include "support/library.hpp"
#include "support/preshuffled.hpp"

namespace tilecast::bench {
namespace {

Weights weights_of(const Options& options, const support::Gemm& gemm) {
    Problem problem = gemm.problem();
    if (!options.instances.empty()) problem.instance = options.instances.front().c_str();
    return support::weights_of(problem);
}

}  // namespace

std::optional<Preshuffled> b_descriptor(const Options& options, const support::Gemm& gemm) {
    if (!options.preshuffle) return std::nullopt;
    Preshuffled descriptor;
    support::preshuffled_bytes(weights_of(options, gemm), descriptor);
    return descriptor;
}

OurB::OurB(const Options& options, const support::Gemm& gemm, const OperandPool& pool,
           const support::Stream& stream) {
    if (!options.preshuffle) return;
    Weights weights = weights_of(options, gemm);
    Preshuffled descriptor;
    const size_t bytes = support::preshuffled_bytes(weights, descriptor);
    constexpr size_t alignment = support::allocation_alignment;
    pitch_ = (bytes + alignment - 1) / alignment * alignment;

    const int64_t count = pool.b_copies(gemm);
    std::byte* const copies =
        copies_.emplace(count * pitch_, "the preshuffled B of " + gemm.size().text()).data();
    for (int64_t i = 0; i < count; ++i) {
        weights.b = pool.operands(gemm, i).b;
        support::check(
            support::library().preshuffle(weights, copies + i * pitch_, bytes, descriptor, stream.get()));
    }
}

}  // namespace tilecast::bench
