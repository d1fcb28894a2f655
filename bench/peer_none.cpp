// For builds without cuBLASLt.
#include "bench/peer.hpp"

namespace tilecast::bench {

std::unique_ptr<Peer> make_peer(const support::Stream& /*stream*/) { return nullptr; }

}  // namespace tilecast::bench
