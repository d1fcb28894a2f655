// A peer for int4 weights, which the vendor's GEMM does not take.
#pragma once

#include "bench/peer.hpp"

namespace tilecast::bench {

/// If `gemm` has an int4 B, a peer that runs `peer` on the same values in A's type. Otherwise `peer` itself,
/// which may be null.
std::unique_ptr<Peer> widen_int4_for(std::unique_ptr<Peer> peer, const support::Gemm& gemm,
                                     const OperandPool& pool, const support::Stream& stream);

}  // namespace tilecast::bench
