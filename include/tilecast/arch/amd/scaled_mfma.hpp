// CDNA 4's matrix instructions for MXFP4 and MXFP8.
#pragma once

#include <tilecast/arch/amd/mfma.hpp>

namespace tilecast::arch {

/// A lane has 32 values of each operand, in runs of 16 bytes. Its scales are for the operand_group()-th 32 of
/// K, which in MXFP8 are not the values that it holds.
template <class OfA, class OfB, int M, int N, int K>
struct ScaledMfma : Mfma<e4m3, M, N, K> {
    /// Each operand stays in its own type, and so Element says nothing of them.
    static constexpr bool takes_stored_types = true;

    using A = Words<bits_of<OfA>>;
    using B = Words<bits_of<OfB>>;
    using Accumulators = typename Mfma<e4m3, M, N, K>::Accumulators;

    /// The scales are in that `byte` of their words, which must be known at compile time.
    static TILECAST_DEVICE void multiply(Accumulators& accumulators, A a, B b, unsigned a_scales,
                                         unsigned b_scales, int byte) {
        const auto with = [&]<int Byte>() TILECAST_INLINE {
            if (byte == Byte)
                accumulators =
                    builtin::scaled_matrix<OfB, OfA, M, K, Byte>(b, a, accumulators, b_scales, a_scales);
        };
        with.template operator()<0>();
        with.template operator()<1>();
        with.template operator()<2>();
        with.template operator()<3>();
    }
};

}  // namespace tilecast::arch
