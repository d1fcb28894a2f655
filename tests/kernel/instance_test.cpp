// Every instance of the library's table that this device runs, at sizes taken from its own tile.
#include <algorithm>
#include <cmath>
#include <ostream>

#include "support/preshuffled.hpp"
#include "support/testing/trial.hpp"

namespace tilecast {

void PrintTo(const Instance& instance, std::ostream* out) { *out << instance.name; }

namespace support {
namespace {

constexpr tilecast_schedule schedules[] = {TILECAST_SCHEDULE_GRID, TILECAST_SCHEDULE_PERSISTENT};

class Kernel : public testing::TestWithParam<Instance> {
protected:
    const int64_t tile_m = GetParam().block_tile[0];
    const int64_t tile_n = GetParam().block_tile[1];
    const int64_t tile_k = GetParam().block_tile[2];

    static Case of_size(int64_t m, int64_t n, int64_t k) {
        return {.precision = &precision_of(GetParam()),
                .size = {m, n, k},
                .orders = orders_of(GetParam()),
                .instance = GetParam().name,
                .split_k = 1,
                .preshuffled = takes_preshuffled_b(GetParam())};
    }

    /// Whole and partial tiles along all three sides.
    Case ragged() const {
        return of_size((emulated ? 1 : 4) * tile_m + 9, (emulated ? 1 : 2) * tile_n + 5, 2 * tile_k + 3);
    }

    /// Also checks that the split is the one demanded.
    void check_k_loop(int steps, int split_k) const {
        const int64_t k = steps * tile_k - ((steps + split_k) % 2 == 0 ? 0 : 3);
        Case what = emulated ? of_size(tile_m, tile_n, k) : of_size(2 * tile_m + 1, tile_n + 8, k);
        what.split_k = split_k;
        Trial trial(what);
        trial.lend_workspace();
        EXPECT_EQ(plan_of(trial.problem).split_k, std::min(split_k, steps)) << steps << " steps";
        EXPECT_TRUE(trial.run_and_verify());
    }

    void check_sizes_around_the_tile(Values values) const {
        for (const int64_t m : {tile_m - 1, tile_m, tile_m + 1}) {
            for (const int64_t n : {tile_n - 1, tile_n, tile_n + 1}) {
                for (const int64_t k : {tile_k - 1, tile_k, tile_k + 1}) {
                    Case what = of_size(m, n, k);
                    what.values = values;
                    ASSERT_TRUE(is_correct(what));
                }
            }
        }
    }
};

TEST_P(Kernel, IsTheOneThatRunsWhenNamed) {
    const Trial trial(ragged());
    const Plan plan = plan_of(trial.problem);
    EXPECT_STREQ(plan.instance, GetParam().name);
    EXPECT_EQ(plan.workspace_bytes, 0);
    EXPECT_TRUE(trial.run_and_verify());
}

TEST_P(Kernel, IsExactOnIntegersAroundItsTile) { check_sizes_around_the_tile(Values::integers); }

TEST_P(Kernel, IsCloseOnRandomValuesAroundItsTile) { check_sizes_around_the_tile(Values::random); }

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
        for (int split_k = 1; split_k <= 8 && !HasFailure(); ++split_k) check_k_loop(steps, split_k);
    }
}

// A ring has up to 8 stages. These loops go round it once and twice, and stop at different stages.
TEST_P(Kernel, RunsKLoopsPastItsRingOfStages) {
    for (const int steps : {9, 10, 11, 16, 17, 19}) {
        for (const int split_k : {1, 2}) check_k_loop(steps, split_k);
    }
}

TEST_P(Kernel, SumsALongKInFp32) {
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
        Case what = of_size(down * tile_m - 7, across * tile_n - 8, 2 * tile_k + 8);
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
    for (const char* orders : {"rcr", "rrr", "crr", "ccr"}) {
        Case what = ragged();
        if (what.orders.starts_with(std::string_view(orders, 2))) continue;
        what.orders = orders;
        const Trial trial(what);
        // B is preshuffled from either order.
        if (GetParam().fallback != 0 || (what.preshuffled && orders[0] == GetParam().layout[0])) {
            EXPECT_TRUE(trial.run_and_verify());
        } else {
            EXPECT_EQ(trial.run().code, TILECAST_UNSUPPORTED_PROBLEM) << orders;
            EXPECT_TRUE(trial.c_is_untouched());
        }
    }
}

INSTANTIATE_TEST_SUITE_P(Table, Kernel, testing::ValuesIn(runnable_instances()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace support
}  // namespace tilecast
