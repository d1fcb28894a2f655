// All that a case puts in device memory, and the library's description of it.
#pragma once

#include <optional>

#include "support/testing/stack.hpp"

namespace tilecast::support {

/// The arguments of tests::Stamp, as a caller that cannot compile device code declares them.
struct StampArguments {
    float factor;
    const float* row_terms;
};

/// The host's matrices are as they were before any call, C's included.
class Operands {
public:
    /// Calls the library only to preshuffle B.
    Operands(const Stream& stream, const Case& described);

    /// It points into this object, and has no workspace.
    Problem problem() const;

    /// Gives a grouped case as many other counts, at the same address.
    void regroup(const std::vector<int32_t>& rows);

    /// The name of an input that the device no longer holds as it was, or null.
    const char* changed_input() const;

    Case what;
    Gemm gemm;  ///< of one product. With SwiGLU, C has half of B's columns
    Stack a, b, c;
    /// Scales have a row for each row, or block of rows, of A or B. The other vectors are one row.
    std::optional<Stack> a_scales, b_scales, b_global_scales, zero_points, bias, residual, group_rows,
        row_terms;
    StampArguments stamp{};

private:
    void fill_factors();
    void add_scales();
    void add_epilogue();
    void preshuffle();

    Stack make(const Layout& packed, Placement placement, bool shared) const;
    Problem plain_problem() const;

    const Stream* stream_;
    std::optional<GuardedBuffer> preshuffled_b_;
    int64_t preshuffled_pitch_ = 0;  ///< in elements
    Preshuffled descriptor_;
};

}  // namespace tilecast::support
