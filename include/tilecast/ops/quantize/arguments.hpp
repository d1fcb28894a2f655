// The arguments of the kernel that cuts a matrix down to 8 or 4 bits.
#pragma once

#include <tilecast/core/divisor.hpp>
#include <tilecast/core/matrix.hpp>

namespace tilecast {

/// One of the 8-bit formats, or E2M1, chosen at run time.
struct ByteFormat {
    float largest;
    int fraction_bits;  ///< 0 for int8
    int bias;
    bool fnuz;
    bool is_packed = false;  ///< two to a byte
};

/// Row i of a matrix goes to the rows `indices[i * copies + j]` of another, or if that is NULL to row i.
struct ScatteredRows {
    const int32_t* indices = nullptr;
    int copies = 1;
};

/// A span is what one scale covers: a row, or a block of one. Each span has a team of neighbouring threads.
struct QuantizeArguments {
    static constexpr int threads = 512;
    static constexpr int shared_bytes = 2 * threads * sizeof(float);
    static constexpr int piece = 8;  ///< the neighbouring values that a thread takes at once
    static constexpr int held = 4;   ///< the pieces in a thread's registers
    static constexpr int smallest_team = 4;

    Matrix in, out;
    bool in_is_bf16;
    ByteFormat format;
    Matrix scales;                               ///< as the lines of memory that hold them, gaps included
    int64_t scales_row_stride, scales_k_stride;  ///< in bytes
    Divisor row_spans;
    int span_length;
    int team_shift;           ///< a team has 2 to this power of threads
    bool is_e8m0;             ///< whether the scales are, each for as many values as one thread holds
    bool is_static;           ///< whether `scales` is one that is given
    ScatteredRows scattered;  ///< from `in` to `out` and `scales`
    Divisor row_teams;        ///< that each quantize a row's span anew, and share out its copies

    template <class Visit>
    void for_each_region(Visit visit) const {
        in.describe(visit, "in", false);
        out.describe(visit, "out", true);
        scales.describe(visit, "scales", !is_static);
        describe_indices(visit, "the scattered rows", scattered.indices, out.rows);
    }
};

}  // namespace tilecast
