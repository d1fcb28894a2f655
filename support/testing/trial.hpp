// One product under test: its inputs on the device, the call, and the judgement of what it wrote.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <optional>
#include <ostream>
#include <string>

#include "support/library.hpp"
#include "support/matrix.hpp"
#include "support/testing/guarded.hpp"
#include "support/validate.hpp"

namespace tilecast {

inline void PrintTo(const Instance& instance, std::ostream* out) { *out << instance.name; }

}  // namespace tilecast

namespace tilecast::support {

inline void PrintTo(const Precision* precision, std::ostream* out) { *out << precision->name; }

enum class Placement {
    aligned,  ///< pointer and stride are multiples of 16 bytes, with padding after every line
    packed,   ///< an aligned pointer, and no padding
    shifted,  ///< the stride of `aligned`, from one element past an aligned address
    odd,      ///< an aligned pointer, and an odd stride: for int4, an odd count of bytes
};

enum class Values {
    integers,  ///< small, so that sums are exact and C must be their correct rounding
    random,    ///< uniform, so that C must be within the tolerance; sums of int8 must still be exact
};

/// Sets the elements of A, as M x K, and of B, as K x N, which are poison until then.
using Inputs = std::function<void(HostMatrix& a, HostMatrix& b)>;

struct Case {
    const Precision* precision = built_precisions().front();
    Size size{};
    std::string orders = "rcr";
    Placement a = Placement::aligned, b = Placement::aligned, c = Placement::aligned;
    Values values = Values::integers;
    Inputs inputs = nullptr;  ///< replaces those of `values`, which still says how C is judged
    const char* instance = nullptr;
    int split_k = 0;
    tilecast_schedule schedule = TILECAST_SCHEDULE_AUTO;
    bool preshuffled = false;  ///< B, on the device, from the order and placement above
};

/// A case that names the instance, in its own types, layout and format of B, with K in one piece.
Case case_for(const Instance& instance, Size size);

class Trial {
public:
    /// Calls the library only to preshuffle B. C starts as poison, and there is no workspace.
    explicit Trial(const Case& what);

    /// Open to change before run().
    Problem problem;

    /// Exactly as much as the library asks for, or as `bytes` says, full of poison.
    void lend_workspace(std::optional<size_t> bytes = std::nullopt);

    Status run() const { return library().gemm(problem, stream_.get()); }

    /// Whether C is right, and all around it and the workspace is as it was.
    testing::AssertionResult verify() const;
    testing::AssertionResult run_and_verify() const;

    void poison_c() const { c_.fill_with_poison(); }
    std::vector<uint8_t> c_bytes() const { return c_.read(); }
    bool c_is_untouched() const { return c_.is_untouched(); }

    const Stream& stream() const { return stream_; }
    const Gemm& gemm() const { return gemm_; }
    const HostMatrix& a() const { return host_a_; }
    const HostMatrix& b() const { return host_b_; }

private:
    std::vector<double> reference() const;
    Sums sums() const;
    testing::AssertionResult failure(const std::string& message) const;

    Values values_;
    Gemm gemm_;
    Stream stream_;
    HostMatrix host_a_, host_b_;
    GuardedBuffer a_, b_, c_;
    std::optional<GuardedBuffer> workspace_, preshuffled_b_;
    Preshuffled descriptor_;
};

/// Runs a case with the workspace that it asks for.
testing::AssertionResult is_correct(const Case& what);

/// For EXPECT_TRUE, which then shows the library's message.
testing::AssertionResult succeeds(Status status);

}  // namespace tilecast::support
