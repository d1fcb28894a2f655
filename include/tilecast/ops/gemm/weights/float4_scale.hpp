// The scales of an MXFP4 or NVFP4 B's groups. A weight has at most six significant bits, so it is never
// rounded.
#pragma once

#include <tilecast/ops/gemm/operand.hpp>
#include <tilecast/ops/gemm/scales.hpp>
#include <tilecast/tile/widen.hpp>

namespace tilecast {

template <class To>
class Float4Dequantize {
public:
    Float4Dequantize() = default;
    TILECAST_DEVICE explicit Float4Dequantize(float scale) : scales_(arch::pack<To>(scale, scale)) {}

    TILECAST_DEVICE void settle() { arch::settle(scales_); }

    template <class From, class>
    TILECAST_DEVICE unsigned operator()(unsigned word, int index) const {
        return arch::multiply_pairs<To>(widen_float4<To>(word, index), scales_);
    }

private:
    unsigned scales_;
};

/// Where no instruction multiplies bf16, a group's eight magnitudes are scaled once, and weights look them
/// up.
template <class To>
    requires(widens_in_fp32<To>)
class Float4Dequantize<To> {
public:
    Float4Dequantize() = default;
    TILECAST_DEVICE explicit Float4Dequantize(float scale) {
        // The two low bytes of their bf16, and then the two high ones.
        const auto bytes = [&](float first, float second) TILECAST_INLINE {
            const Floats<2> pair = arch::multiply(Floats<2>{first, second}, Floats<2>{scale, scale});
            return zip_bytes(bit_cast<unsigned>(float{pair[0]}), bit_cast<unsigned>(float{pair[1]}), true);
        };
        const unsigned pairs[] = {bytes(0, 0.5F), bytes(1, 1.5F), bytes(2, 3), bytes(4, 6)};
        low_ = Table{zip_halves(pairs[0], pairs[1], false), zip_halves(pairs[2], pairs[3], false)};
        high_ = Table{zip_halves(pairs[0], pairs[1], true), zip_halves(pairs[2], pairs[3], true)};
    }

    TILECAST_DEVICE void settle() {
        arch::settle(low_);
        arch::settle(high_);
    }

    template <class From, class>
    TILECAST_DEVICE unsigned operator()(unsigned word, int index) const {
        const Float4Codes codes(word, index >= 2);
        const unsigned high = codes.look_up(high_);
        // E8M0 has no sign, and AMD masks and ORs in one instruction.
        return zip_bytes(codes.look_up(low_),
                         same_type<From, mxfp4x2> ? high | codes.signs() : high ^ codes.signs(),
                         index % 2 != 0);
    }

private:
    using Table = Float4Codes::Table;

    Table low_, high_;
};

/// One group's scale, as loaded. Nothing waits for the load until it is used.
template <class B>
struct ByteScale {
    static constexpr size_t bytes = 1;

    unsigned byte;

    static TILECAST_DEVICE ByteScale at(const ScaleGrid& grid, unsigned index) {
        return {arch::load_global<uint8_t>(grid.data + index)};
    }
    static TILECAST_DEVICE ByteScale load(const ScaleGrid& grid, unsigned index) { return at(grid, index); }

    /// Less the e8m0_headroom, if it is E8M0.
    TILECAST_DEVICE float value() const {
        // By way of a word's top, or clang would clear the other bits at the top of the main loop, and wait
        // for the load there.
        const unsigned code = arch::pick_bytes(byte << 24, 0, 0x04040403);
        if constexpr (!has_e8m0_scales<B>) {
            return arch::unpack<fp16>(float8_as_fp16<e4m3>(code, false), false);
        } else {
            return e8m0_as_fp32(code) * (1 / e8m0_headroom);
        }
    }

    template <class To>
    TILECAST_DEVICE Float4Dequantize<To> dequantizer() const {
        static_assert(same_type<To, bf16> || same_type<B, nvfp4x2>, "fp16 lacks the range of E8M0");
        return Float4Dequantize<To>(value());
    }
};

}  // namespace tilecast
