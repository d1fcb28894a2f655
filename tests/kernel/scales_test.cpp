// Block and group scales, on each instance that takes them. fusion_test.cpp adds epilogues, batches and
// groups.
#include <algorithm>
#include <limits>

#include "tests/kernel/recipes.hpp"

namespace tilecast::support {
namespace {

class Scaled : public testing::TestWithParam<Instance> {
protected:
    const int depth = GetParam().scale_depth;
    const int64_t m = emulated ? 5 : 2 * GetParam().block_tile[0] + 5;
    const int64_t n = (emulated ? 1 : 2) * GetParam().block_tile[1] + 3;

    static std::vector<int> splits() { return emulated ? std::vector{1} : std::vector{1, 3}; }

    static void check(Case what) {
        for (const int split_k : splits()) {
            what.split_k = split_k;
            EXPECT_TRUE(is_correct(what));
        }
    }

    static void check_strides(const Case& plain) {
        using enum Placement;
        for (const auto& [k_contiguous, placement] :
             {std::pair{true, odd}, {false, packed}, {false, aligned}, {true, shifted}}) {
            Case what = plain;
            for (Scales* scales : {&what.a_scales, &what.b_scales}) {
                scales->k_contiguous = k_contiguous;
                scales->placement = placement;
            }
            check(what);
        }
    }
};

class BlockScales : public Scaled {
protected:
    /// Neither N nor K is a multiple of a block.
    Case ragged() const {
        return case_for(GetParam(), {m, std::max(n, scale_block + 9), 2 * scale_block + 40});
    }
};

TEST_P(BlockScales, MayBeOnOneSideOnly) {
    for (const tilecast_scaling other :
         {TILECAST_SCALING_NONE, TILECAST_SCALING_TENSOR, TILECAST_SCALING_ROWS}) {
        for (Scales Case::* const side : {&Case::a_scales, &Case::b_scales}) {
            Case what = ragged();
            (what.*side).scaling = other;
            if (!what.a_scales.vary_along_k() && !what.b_scales.vary_along_k())
                continue;  // a 16-bit A has none
            check(what);
        }
    }
}

TEST_P(BlockScales, HaveAnyStrides) { check_strides(ragged()); }

// Packed with their rows contiguous, scales of no rows have a k_stride of 0.
TEST_P(BlockScales, HaveAnyStridesWhereMOrNIsZero) {
    for (const Size size : {Size{0, n, 2 * scale_block}, Size{m, 0, 2 * scale_block}})
        check_strides(case_for(GetParam(), size));
}

TEST_P(BlockScales, MayBeZero) {
    Case what = ragged();
    what.a_scales.values = what.b_scales.values = ScaleValues::with_zeros;
    check(what);
}

TEST_P(BlockScales, FollowKThroughEverySplit) {
    Case what = ragged();
    what.size.k = 5 * scale_block + 1;
    for (const tilecast_schedule schedule : {TILECAST_SCHEDULE_GRID, TILECAST_SCHEDULE_PERSISTENT}) {
        what.schedule = schedule;
        for (what.split_k = 2; what.split_k <= 8; what.split_k += emulated ? 5 : 1)
            EXPECT_TRUE(is_correct(what));
    }
}

// Hopper copies aligned rows of scales four at a time, and walks K backwards in every second tile.
TEST_P(BlockScales, FollowKOverSeveralTiles) {
    if (emulated) GTEST_SKIP() << "AMD's kernels take each tile alike";
    const int64_t across = 16, down = 3 * int64_t{device().compute_units} / across;
    const auto& tile = GetParam().block_tile;
    Case what = case_for(GetParam(), {down * tile[0] - 7, across * tile[1], 10 * scale_block + 40});
    what.a_scales.placement = Placement::aligned;
    check(what);
}

TEST_P(BlockScales, OfAAloneLetSwigluTakeAnyEvenN) {
    if (!takes_swiglu(GetParam())) GTEST_SKIP() << "it takes no SwiGLU";
    if (GetParam().a_dtype != GetParam().b_dtype) GTEST_SKIP() << "a 16-bit A has no block scales";
    Case what = ragged();
    what.b_scales = {};
    check(with(Recipe::swiglu, what));

    what = with(Recipe::swiglu, ragged());
    what.size.n += scale_block;
    EXPECT_TRUE(is_refused(Trial(what), TILECAST_UNSUPPORTED_PROBLEM, "multiple of 128"));
}

TEST_P(BlockScales, OfBStepThroughBothHalvesOfSwiglu) {
    if (!takes_swiglu(GetParam())) GTEST_SKIP() << "it takes no SwiGLU";
    check(with(Recipe::swiglu, case_for(GetParam(), {m, 4 * scale_block, scale_block + 16})));
}

TEST_P(BlockScales, AreNeededByTheirInstance) {
    Case what = ragged();
    what.a_scales.scaling = what.b_scales.scaling = TILECAST_SCALING_ROWS;
    EXPECT_TRUE(is_refused(Trial(what), TILECAST_UNSUPPORTED_PROBLEM, "scal"));
}

INSTANTIATE_TEST_SUITE_P(Table, BlockScales, testing::ValuesIn(instances_where([](const Instance& instance) {
                             return instance.scale_depth != 0 && instance.b_dtype != TILECAST_INT4 &&
                                    precision_of(instance).b.group == 0;
                         })),
                         testing::PrintToStringParamName());
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(BlockScales);

class GroupScales : public Scaled {
protected:
    Case in_groups_of(int size, int64_t k, bool zero_points = true) const {
        Case what = case_for(GetParam(), {m, n, k});
        what.b_scales.group_size = size;
        what.b_scales.zero_points = zero_points;
        return what;
    }
};

TEST_P(GroupScales, CoverAnyMultipleOfTheDepthAndAShortLastGroup) {
    for (const int size : {32, 64, 96, 128, 256, 384}) {
        for (const bool zero_points : {false, true}) {
            const Case what = in_groups_of(size, 2 * size + 21, zero_points);
            if (size % depth == 0) {
                check(what);
            } else {
                EXPECT_TRUE(is_refused(Trial(what), TILECAST_UNSUPPORTED_PROBLEM, "group"));
            }
        }
    }
}

TEST_P(GroupScales, CoverAWholeRow) {
    for (const int size : {301, 302, std::numeric_limits<int32_t>::max()})
        check(in_groups_of(size, 301, size != 302));
}

// 10,944 is 171 groups of 64: an odd count, and no multiple of 128.
TEST_P(GroupScales, CoverAnOddCountOfGroups) {
    Case what = in_groups_of(std::max(depth, 64), 10944);
    if (emulated) what.size.n = 7;
    what.a = what.b = Placement::packed;
    check(what);
}

TEST_P(GroupScales, RoundEachWeightOnce) {
    for (const bool zero_points : {false, true}) {
        Case what = in_groups_of(depth, 160, zero_points);
        what.b_scales.values = ScaleValues::fine;
        check(what);
    }
}

// With A the identity C is the weights themselves, so no sum can hide a wrong one.
TEST_P(GroupScales, TurnEachNibbleAndZeroPointIntoItsWeight) {
    Case what = case_for(GetParam(), {16, 160, depth + 16});
    what.b_scales.values = ScaleValues::fine;
    what.inputs = [&](HostMatrix& a, HostMatrix& b) {
        for (int64_t k = 0; k < what.size.k; ++k) {
            for (int64_t row = 0; row < what.size.m; ++row) a.set(row, k, k == depth + row ? 1 : 0);
            for (int64_t column = 0; column < what.size.n; ++column) b.set_code(k, column, (k + column) % 16);
        }
    };
    check(what);
}

TEST_P(GroupScales, HaveAnyStrides) { check_strides(in_groups_of(depth, 3 * depth - 8)); }

TEST_P(GroupScales, MayBeZero) {
    Case what = in_groups_of(depth, 3 * depth);
    what.b_scales.values = ScaleValues::with_zeros;
    check(what);
}

TEST_P(GroupScales, AreNeededByTheirInstance) {
    Case what = in_groups_of(depth, depth);
    what.b_scales = {.scaling = TILECAST_SCALING_ROWS};
    EXPECT_TRUE(is_refused(Trial(what), TILECAST_UNSUPPORTED_PROBLEM, "scal"));
}

INSTANTIATE_TEST_SUITE_P(Table, GroupScales, testing::ValuesIn(instances_where([](const Instance& instance) {
                             return instance.scale_depth != 0 && instance.b_dtype == TILECAST_INT4;
                         })),
                         testing::PrintToStringParamName());
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(GroupScales);

class OwnScales : public Scaled {
protected:
    const bool is_e8m0 = precision_of(GetParam()).b.has_e8m0_scales();
};

// Each element of C is one weight times a power of two, which brings it into C's range where A's type can.
TEST_P(OwnScales, GiveEachByteItsMeaning) {
    constexpr int codes = 16, bytes_at_once = 16;
    const Precision& types = precision_of(GetParam());
    for (int first = 0; first < 256; first += bytes_at_once) {
        const bool is_at_an_end = first == 0 || first == 256 - bytes_at_once;
        if (emulated && !is_at_an_end && first != 112) continue;
        const int wanted = is_e8m0 ? 120 - first : 0;
        // Times 2^-9, the least e4m3, it stays a normal fp32. gfx90a and gfx1100 flush smaller products.
        const int least = std::max(types.a.format.min_exponent(), -126 + 9);
        const double factor = power_of_two(std::clamp(wanted, least, 1 - types.a.format.min_exponent()));
        Case what = case_for(GetParam(), {codes, bytes_at_once, 2 * depth});
        what.b_scales.codes = [=](int64_t row, int64_t group) { return group == 1 ? first + row : 0x40; };
        const bool a_has_scales = types.a.group != 0;
        if (a_has_scales)
            what.a_scales.codes = [=](int64_t /*row*/, int64_t /*group*/) { return 127 + wanted; };
        what.inputs = [&](HostMatrix& a, HostMatrix& b) {
            for (int64_t k = 0; k < what.size.k; ++k) {
                for (int64_t row = 0; row < codes; ++row)
                    a.set(row, k, k != depth + row ? 0 : a_has_scales ? 1 : factor);
                for (int64_t column = 0; column < what.size.n; ++column) b.set_code(k, column, k % codes);
            }
        };
        // What is left goes to alpha.
        if (!a_has_scales) what.epilogue.alpha = static_cast<float>(power_of_two(wanted) / factor);
        EXPECT_TRUE(is_correct(what)) << "from byte " << first;
    }
}

TEST_P(OwnScales, CoverAShortLastGroup) {
    for (const int64_t k : {1, depth + 1, 3 * depth}) check(case_for(GetParam(), {m, n, k}));
}

// gpt-oss's K is 90 groups, so its rows of scales are no whole words.
TEST_P(OwnScales, CoverAKOf2880) {
    Case what = case_for(GetParam(), {m, emulated ? 7 : n, 2880});
    what.a = what.b = Placement::packed;
    check(what);
}

TEST_P(OwnScales, HaveAnyStrides) { check_strides(case_for(GetParam(), {m, n, 5 * depth - 8})); }

TEST_P(OwnScales, TakeASecondLevel) {
    for (const tilecast_scaling scaling : {TILECAST_SCALING_TENSOR, TILECAST_SCALING_ROWS}) {
        Case what = case_for(GetParam(), {m, n, 2 * depth});
        what.b_global_scales.scaling = scaling;
        what.batch.count = 2;
        check(what);
    }
}

TEST_P(OwnScales, AreNeededAndHaveOneSize) {
    Trial trial(case_for(GetParam(), {m, n, 4 * depth}));
    trial.problem.b_scales.group_size = 2 * depth;
    EXPECT_TRUE(is_refused(trial, TILECAST_BAD_SIZE, "group_size"));
    trial.problem.b_scales.group_size = 0;
    trial.problem.b_zero_points = static_cast<const uint8_t*>(trial.problem.b_scales.data);
    EXPECT_TRUE(is_refused(trial, TILECAST_UNSUPPORTED_PROBLEM, "zero_points"));
    trial.problem.b_zero_points = nullptr;
    trial.problem.b_scales = {};
    EXPECT_TRUE(is_refused(trial, TILECAST_UNSUPPORTED_PROBLEM, "needs b_scales"));
}

INSTANTIATE_TEST_SUITE_P(Table, OwnScales, testing::ValuesIn(instances_where([](const Instance& instance) {
                             return precision_of(instance).b.group != 0;
                         })),
                         testing::PrintToStringParamName());
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(OwnScales);

}  // namespace
}  // namespace tilecast::support
