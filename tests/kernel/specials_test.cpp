// A NaN or an infinity in A or B reaches its row or column of C, and no other.
#include <bit>
#include <cmath>
#include <limits>

#include "tests/kernel/recipes.hpp"

namespace tilecast::support {
namespace {

class Specials : public testing::TestWithParam<Instance> {};

/// A's row 0 and B's column 0 stay finite. A type with no infinity holds what it makes of one.
void set_specials(HostMatrix& a, HostMatrix& b) {
    constexpr double nan = std::numeric_limits<double>::quiet_NaN();
    constexpr double infinity = std::numeric_limits<double>::infinity();
    // The last of K lies beside what a kernel masks, where an infinity must meet no zero.
    const int64_t last = a.layout().columns - 1;
    a.fill([](int64_t i) { return i % 3 == 0 ? -1 : 1; });
    b.fill([](int64_t i) { return i % 5 == 0 ? -1 : 1; });
    a.set(1, 1, nan);
    a.set(2, last, infinity);
    a.set(3, 0, -infinity);
    a.set(4, 0, infinity);
    a.set(4, last, -infinity);
    if (b.layout().type.format.is_integer()) return;
    b.set(last, 1, nan);
    b.set(last, 2, infinity);
}

TEST_P(Specials, Propagate) {
    Case what = case_for(GetParam(), {5, 7, GetParam().block_tile[2] + 3});
    what.inputs = set_specials;
    what.c = Placement::packed;
    for (const int split_k : {1, 2}) {
        what.split_k = split_k;
        Trial trial(what);
        trial.provide_workspace();
        // Poison is a NaN, which would pass for one that was computed.
        trial.stream().fill(trial.problem.c, 0, trial.gemm().c.bytes());
        EXPECT_TRUE(trial.run_and_verify());
        EXPECT_TRUE(std::isfinite(trial.c().get(0, 0)));
        EXPECT_TRUE(std::isnan(trial.c().get(1, 0)));
    }
}

// A whole, aligned tile has an epilogue of its own. Rounding this payload up would carry into the sign.
TEST_P(Specials, KeepANanWhosePayloadIsAllOnes) {
    const auto& tile = GetParam().block_tile;
    Case what = case_for(GetParam(), {tile[0], tile[1], tile[2]});
    what.c = Placement::packed;
    what.epilogue.alpha = std::bit_cast<float>(0x7fffffff);
    Trial trial(what);
    trial.provide_workspace();
    trial.stream().fill(trial.problem.c, 0, trial.gemm().c.bytes());
    ASSERT_TRUE(trial.run().ok());
    const HostMatrix c = trial.c();
    for (int64_t at = 0; at < int64_t{tile[0]} * tile[1]; ++at)
        ASSERT_TRUE(std::isnan(c.get(at / tile[1], at % tile[1])));
}

INSTANTIATE_TEST_SUITE_P(Table, Specials, testing::ValuesIn(instances_where([](const Instance& instance) {
                             return instance.a_dtype != TILECAST_INT8 && instance.a_dtype != TILECAST_MXFP4;
                         })),
                         testing::PrintToStringParamName());
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Specials);

}  // namespace
}  // namespace tilecast::support
