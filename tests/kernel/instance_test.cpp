// Every instance of the library's table that this device runs, at sizes taken from its own tile.
#include <algorithm>
#include <cmath>

#include "support/testing/trial.hpp"

namespace tilecast::support {
namespace {

constexpr tilecast_schedule schedules[] = {TILECAST_SCHEDULE_GRID, TILECAST_SCHEDULE_PERSISTENT};

class Kernel : public testing::TestWithParam<Instance> {
protected:
    const int64_t tile_m = GetParam().block_tile[0];
    const int64_t tile_n = GetParam().block_tile[1];
    const int64_t tile_k = GetParam().block_tile[2];

    static Case of_size(int64_t m, int64_t n, int64_t k) { return case_for(GetParam(), {m, n, k}); }

    /// Whole and partial tiles along all three sides.
    Case ragged() const {
        return of_size((emulated ? 1 : 4) * tile_m + 9, (emulated ? 1 : 2) * tile_n + 5, 2 * tile_k + 3);
    }

    Case k_loop(int steps, int split_k) const {
        const int64_t k = steps * tile_k - ((steps + split_k) % 2 == 0 ? 0 : 3);
        Case what = emulated ? of_size(tile_m, tile_n, k) : of_size(2 * tile_m + 1, tile_n + 8, k);
        what.split_k = split_k;
        return what;
    }

    /// Also checks that the split is the one demanded.
    void check_k_loop(int steps, int split_k) const {
        Trial trial(k_loop(steps, split_k));
        trial.provide_workspace();
        EXPECT_EQ(plan_of(trial.problem).split_k, split_k) << steps << " steps";
        EXPECT_TRUE(trial.run_and_verify());
        if (split_k < steps) return;

        // A larger demand is lowered to this very plan, so there is nothing new to run.
        const size_t workspace = plan_of(trial.problem).workspace_bytes;
        for (trial.problem.split_k = steps + 1; trial.problem.split_k <= 8; ++trial.problem.split_k) {
            EXPECT_EQ(plan_of(trial.problem).split_k, steps);
            EXPECT_EQ(plan_of(trial.problem).workspace_bytes, workspace);
        }
    }

    /// Each side is one less than the tile's, the same, or one more.
    Case around_the_tile(int m, int n, int k) const { return of_size(tile_m + m, tile_n + n, tile_k + k); }
};

TEST_P(Kernel, IsTheOneThatRunsWhenNamed) {
    const Trial trial(ragged());
    const Plan plan = plan_of(trial.problem);
    EXPECT_STREQ(plan.instance, GetParam().name);
    EXPECT_EQ(plan.workspace_bytes, 0);
    EXPECT_TRUE(trial.run_and_verify());
}

TEST_P(Kernel, IsExactOnIntegersAroundItsTile) {
    for (const int m : {-1, 0, 1}) {
        for (const int n : {-1, 0, 1}) {
            for (const int k : {-1, 0, 1}) ASSERT_TRUE(is_correct(around_the_tile(m, n, k)));
        }
    }
}

// Every pair of sides. Which elements a kernel touches does not depend on their values.
TEST_P(Kernel, IsCloseOnRandomValuesAroundItsTile) {
    for (const int m : {-1, 0, 1}) {
        for (const int n : {-1, 0, 1}) {
            Case what = around_the_tile(m, n, (m + n + 4) % 3 - 1);
            what.values = Values::random;
            ASSERT_TRUE(is_correct(what));
        }
    }
}

TEST_P(Kernel, TakesTheSmallestSizes) {
    for (const Size size : {Size{1, 1, 1}, {1, tile_n + 3, 9}, {tile_m + 3, 1, 7}, {3, 5, 0}}) {
        Case what = of_size(size.m, size.n, size.k);
        EXPECT_TRUE(is_correct(what));
        // Packed, a side of 1 makes both strides those of one element.
        what.a = what.b = what.c = Placement::packed;
        EXPECT_TRUE(is_correct(what));
    }
}

TEST_P(Kernel, CoversSeveralTiles) {
    const int64_t tiles = emulated ? 2 : 9;
    for (const Values values : {Values::integers, Values::random}) {
        Case whole = of_size(tiles * tile_m, tiles * tile_n, 2 * tiles * tile_k);
        whole.a = whole.b = whole.c = Placement::packed;
        Case partial = of_size(tiles * tile_m + 17, (tiles + 1) * tile_n - 11, (tiles + 1) * tile_k + 10);
        whole.values = partial.values = values;
        EXPECT_TRUE(is_correct(whole));
        EXPECT_TRUE(is_correct(partial));
    }
}

TEST_P(Kernel, RunsShortKLoopsWithEverySplit) {
    for (int steps = 1; steps <= 8; ++steps) {
        for (int split_k = 1; split_k <= steps && !HasFailure(); ++split_k) check_k_loop(steps, split_k);
    }
}

// A ring has up to 8 stages. These loops go round it once and twice, and stop at different stages.
TEST_P(Kernel, RunsKLoopsPastItsRingOfStages) {
    for (const int steps : {9, 10, 11, 16, 17, 19}) check_k_loop(steps, 1);
    for (const int steps : {17, 19}) check_k_loop(steps, 2);
}

// On AMD GPUs, the second tile along C's longer side starts further into K, and wraps round.
TEST_P(Kernel, StaggersK) {
    EXPECT_TRUE(is_correct(of_size(3, tile_n + 3, 17 * tile_k + 8)));
    EXPECT_TRUE(is_correct(of_size(tile_m + 3, 3, 17 * tile_k + 8)));
}

TEST_P(Kernel, SumsALongKInFullWidth) {
    for (const int split_k : {1, 7}) {
        Case what = of_size(tile_m - 3, tile_n - 5, emulated ? 2100 : 33000);
        what.values = Values::random;
        what.split_k = split_k;
        EXPECT_TRUE(is_correct(what));
    }
}

TEST_P(Kernel, CoversMoreTilesThanTheDeviceHolds) {
    // No compute unit has registers for more sums than this, or room for more blocks.
    constexpr int64_t most_sums = 131072;
    constexpr int64_t most_blocks = 32;
    const int64_t resident =
        device().compute_units * std::clamp<int64_t>(most_sums / (tile_m * tile_n), 1, most_blocks);
    // Odd counts of tiles leave a cluster or a group of rows incomplete.
    const int64_t down = static_cast<int64_t>(std::sqrt(resident)) | 1;
    const int64_t across = (resident / down + 1) | 1;
    for (const tilecast_schedule schedule : schedules) {
        // Only a persistent block carries the state of one K loop into the next.
        const int64_t k = emulated && schedule == TILECAST_SCHEDULE_GRID ? 8 : 2 * tile_k + 8;
        Case what = of_size(down * tile_m - 7, across * tile_n - 8, k);
        what.schedule = schedule;
        Trial trial(what);
        EXPECT_EQ(plan_of(trial.problem).schedule, schedule);
        EXPECT_TRUE(trial.run_and_verify());
    }
}

TEST_P(Kernel, SplitsKUnevenlyOnBothSchedules) {
    const int64_t tiles = emulated ? 2 : 11;
    for (const tilecast_schedule schedule : schedules) {
        Case what = of_size(tiles * tile_m - 7, tiles * tile_n - 3, 7 * tile_k - 1);
        what.schedule = schedule;
        what.split_k = 5;
        EXPECT_TRUE(is_correct(what));
    }
}

TEST_P(Kernel, WritesAnyC) {
    for (const char order : {'r', 'c'}) {
        for (const Placement placement :
             {Placement::aligned, Placement::packed, Placement::shifted, Placement::odd}) {
            for (const int split_k : {1, 2}) {
                Case what = ragged();
                what.size.k = (split_k - 1) * tile_k + 11;
                what.orders[2] = order;
                what.c = placement;
                what.split_k = split_k;
                EXPECT_TRUE(is_correct(what));
            }
        }
    }
}

TEST_P(Kernel, TakesUnalignedOperands) {
    using enum Placement;
    int split_k = 1;
    for (const auto& [a, b] : {std::pair{shifted, aligned},
                               {aligned, shifted},
                               {aligned, odd},
                               {odd, aligned},
                               {packed, packed},
                               {shifted, odd}}) {
        Case what = ragged();
        what.a = a;
        what.b = b;
        what.split_k = split_k = 3 - split_k;
        EXPECT_TRUE(is_correct(what));
    }
}

TEST_P(Kernel, NeedsWorkspaceForUnalignedOperandsUnlessItIsTheFallback) {
    Case what = ragged();
    what.a = Placement::odd;
    const Trial trial(what);
    if (GetParam().fallback != 0) {
        EXPECT_TRUE(trial.run_and_verify());
    } else {
        EXPECT_EQ(trial.run().code, TILECAST_SHORT_WORKSPACE);
        EXPECT_TRUE(trial.c_is_untouched());
    }
}

TEST_P(Kernel, RefusesOtherLayoutsUnlessItIsTheFallback) {
    for (const char* orders : {"rc", "rr", "cr", "cc"}) {
        Case what = ragged();
        if (what.orders.starts_with(orders)) continue;
        what.orders.replace(0, 2, orders);
        const bool exists = (!what.precision->b.is_packed() || orders[1] == 'c') &&
                            (!what.precision->a.is_packed() || orders[0] == 'r');
        what.preshuffled = what.preshuffled && exists;
        const Trial trial(what);
        // B is preshuffled from either order.
        if (exists && (GetParam().fallback != 0 || (what.preshuffled && orders[0] == GetParam().layout[0]))) {
            EXPECT_TRUE(trial.run_and_verify());
        } else {
            EXPECT_EQ(trial.run().code, TILECAST_UNSUPPORTED_PROBLEM) << orders;
            EXPECT_TRUE(trial.c_is_untouched());
        }
    }
}

INSTANTIATE_TEST_SUITE_P(Table, Kernel, testing::ValuesIn(testable_instances()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace tilecast::support
