// The B that the library is given: the pool's own or, under --preshuffle, a preshuffled copy of each.
#pragma once

#include <optional>

#include "bench/operands.hpp"
#include "bench/options.hpp"

namespace tilecast::bench {

/// Nothing if B is plain. The target is that of the first instance named, or else the device's.
std::optional<Preshuffled> b_descriptor(const Options& options, const support::Gemm& gemm);

class OurB {
public:
    /// Queues the shuffles.
    OurB(const Options& options, const support::Gemm& gemm, const OperandPool& pool,
         const support::Stream& stream);

    /// The pool's operands, with this in place of their B.
    Operands put_in(Operands operands) const {
        if (copies_) operands.b = copies_->data() + operands.b_copy * pitch_;
        return operands;
    }

private:
    std::optional<support::DeviceBuffer> copies_;
    size_t pitch_ = 0;
};

}  // namespace tilecast::bench
