// The vendor's GEMM that ours is measured against.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "bench/operands.hpp"

namespace tilecast::bench {

class Peer {
public:
    virtual ~Peer() = default;

    virtual std::string description() const = 0;

    /// Up to `count` ways to run `gemm`, in the vendor's order of preference, and none if it has no kernel.
    /// Each has been queued once on `trial`. They must not outlive this.
    virtual std::vector<Launch> algorithms(const support::Gemm& gemm, int count,
                                           const Operands& trial) const = 0;
};

/// Null if this build has no peer.
std::unique_ptr<Peer> make_peer(const support::Stream& stream);

}  // namespace tilecast::bench
