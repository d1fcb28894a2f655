#include "bench/peer_widened.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "support/text.hpp"

namespace tilecast::bench {
namespace {

using support::DataType;
using support::Gemm;

/// By a byte of int4, the bytes of its two values in another type.
std::vector<uint8_t> widening_table(const DataType& type, size_t growth) {
    std::vector<uint8_t> table(256 * growth);
    for (size_t code = 0; code < 256; ++code) {
        const auto byte = static_cast<uint8_t>(code);
        for (const int half : {0, 1})
            type.format.store(&table[code * growth], half, support::int4.format.load(&byte, half));
    }
    return table;
}

/// It keeps a widened image of the pool's whole memory for B, so that it rotates among the same copies.
class WidenedPeer final : public Peer {
public:
    WidenedPeer(std::unique_ptr<Peer> peer, const DataType& type, const support::DeviceBuffer& narrow,
                const support::Stream& stream)
        : peer_(std::move(peer)),
          type_(type),
          growth_(type.format.bits() / support::int4.format.bits()),
          narrow_(narrow.data()),
          wide_(narrow.size() * growth_, "the peer's widened B") {
        constexpr size_t piece_bytes = size_t{1} << 20;
        const std::vector<uint8_t> table = widening_table(type, growth_);
        std::vector<uint8_t> from(piece_bytes), to(piece_bytes * growth_);
        for (size_t done = 0; done < narrow.size(); done += piece_bytes) {
            const size_t bytes = std::min(piece_bytes, narrow.size() - done);
            stream.download(from.data(), narrow_ + done, bytes);
            for (size_t i = 0; i < bytes; ++i)
                std::memcpy(&to[i * growth_], &table[from[i] * growth_], growth_);
            stream.upload(wide_.data() + done * growth_, to.data(), bytes * growth_);
        }
    }

    std::string description() const override {
        return support::concat(peer_->description(), " with B widened to ", type_.name);
    }

    std::vector<Launch> algorithms(const Gemm& gemm, int count, const Operands& trial) const override {
        Gemm wide = gemm;
        wide.b.type = type_;
        std::vector<Launch> launches = peer_->algorithms(wide, count, widened(trial));
        for (Launch& launch : launches)
            launch = [this, inner = launch](const Operands& operands) { inner(widened(operands)); };
        return launches;
    }

private:
    Operands widened(Operands operands) const {
        operands.b = wide_.data() + (static_cast<const std::byte*>(operands.b) - narrow_) * growth_;
        return operands;
    }

    std::unique_ptr<Peer> peer_;
    DataType type_;
    size_t growth_;
    const std::byte* narrow_;
    support::DeviceBuffer wide_;
};

}  // namespace

std::unique_ptr<Peer> widen_int4_for(std::unique_ptr<Peer> peer, const Gemm& gemm, const OperandPool& pool,
                                     const support::Stream& stream) {
    if (!peer || gemm.b.type != support::int4) return peer;
    return std::make_unique<WidenedPeer>(std::move(peer), gemm.a.type, pool.b_memory(), stream);
}

}  // namespace tilecast::bench
