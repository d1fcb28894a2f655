// Scales, epilogues, batches and groups on every instance. A GPU runs each recipe in each setting. The
// emulator runs a few pairs, which differ from one instance to the next.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "tests/kernel/recipes.hpp"

namespace tilecast::support {
namespace {

constexpr tilecast_schedule grid = TILECAST_SCHEDULE_GRID, persistent = TILECAST_SCHEDULE_PERSISTENT;

struct Setting {
    int split_k = 1;
    tilecast_schedule schedule = TILECAST_SCHEDULE_AUTO;
    Placement c = Placement::aligned;
    Placement others = Placement::aligned;  ///< bias, residual, and tensor and row scales
    bool turns_c = false;                   ///< into the order that the instance does not name
};

// Hopper adds the parts of K within a cluster on the grid schedule, and through the workspace on the other.
constexpr Setting settings[] = {
    {},
    {.split_k = 2, .schedule = grid},
    {.c = Placement::odd, .others = Placement::shifted},
    {.split_k = 3, .schedule = persistent},
    {.turns_c = true},
    {.split_k = 2,
     .schedule = persistent,
     .c = Placement::shifted,
     .others = Placement::odd,
     .turns_c = true},
    {.schedule = grid, .others = Placement::shifted},
    {.split_k = 3, .schedule = grid, .c = Placement::odd, .others = Placement::shifted, .turns_c = true},
};

Case in(const Setting& setting, Case what) {
    what.split_k = setting.split_k;
    what.schedule = setting.schedule;
    what.c = setting.c;
    what.epilogue.bias_placement = what.epilogue.residual_placement = setting.others;
    if (setting.turns_c) what.orders[2] = what.orders[2] == 'r' ? 'c' : 'r';
    for (Scales* scales : {&what.a_scales, &what.b_scales}) {
        if (setting.others != Placement::shifted) continue;
        scales->placement = Placement::shifted;
        scales->k_contiguous = false;
    }
    return what;
}

class Fusion : public testing::TestWithParam<Instance> {
protected:
    const int64_t tile_m = GetParam().block_tile[0];
    const int64_t tile_n = GetParam().block_tile[1];
    const int64_t tile_k = GetParam().block_tile[2];
    const std::string_view name = GetParam().name;
    const bool takes_groups =
        GetParam().fallback != 0 || (GetParam().layout[0] == 'r' && GetParam().layout[2] == 'r');

    /// Where this instance starts in a list that the emulator samples.
    const size_t turn = std::accumulate(name.begin(), name.end(), size_t{0});

    /// Whole and partial tiles along all three sides, and more than one scale along each.
    Case ragged(int split_k = 1) const {
        const int64_t tiles = emulated ? 1 : 2;
        const int64_t k =
            std::max<int64_t>(std::max<int64_t>(split_k - 1, tiles) * tile_k, GetParam().scale_depth);
        Case what = case_for(GetParam(), {tiles * tile_m + 9, tiles * tile_n + 5, k + 11});
        if (what.b_scales.scaling == TILECAST_SCALING_BLOCKS)
            what.size.n = std::max(what.size.n, scale_block + 5);
        return what;
    }

    static std::vector<Recipe> usable_recipes() {
        if (!has_float_c(GetParam())) return {Recipe::factors};
        return {std::begin(recipes), std::end(recipes) - (takes_swiglu(GetParam()) ? 0 : 1)};
    }

    /// For the i-th case of a test: on a GPU a recipe of each of Hopper's paths, and SwiGLU.
    std::vector<Recipe> some_recipes(size_t i) const {
        std::vector<Recipe> all = usable_recipes();
        if (emulated) return {all[(turn + 3 * i) % all.size()]};
        std::erase_if(all, [i](Recipe recipe) {
            return recipe != Recipe::factors && recipe != Recipe::swiglu && recipe != recipes[1 + i % 3] &&
                   recipe != recipes[4 + i % 3];
        });
        return all;
    }

    Case grouped(std::vector<int32_t> rows, int64_t m, int split_k = 1) const {
        Case what = ragged(split_k);
        what.size.m = m;
        what.batch.group_rows = std::move(rows);
        return what;
    }
};

TEST_P(Fusion, AppliesScalesAndEpilogues) {
    if (!has_float_c(GetParam())) {
        Case what = ragged();
        what.epilogue.alpha = 2.0F;
        EXPECT_TRUE(is_refused(Trial(what), TILECAST_UNSUPPORTED_PROBLEM, "int32"));
        return;
    }
    for (const Recipe recipe : usable_recipes()) {
        for (size_t i = 0; i < std::size(settings); ++i) {
            if (emulated && i != (turn + static_cast<size_t>(recipe)) % std::size(settings)) continue;
            EXPECT_TRUE(is_correct(in(settings[i], with(recipe, ragged(settings[i].split_k)))));
        }
    }
}

TEST_P(Fusion, IsCloseOnRandomValues) {
    for (const Recipe recipe : some_recipes(0)) {
        Case what = with(recipe, ragged());
        what.values = Values::random;
        what.epilogue.alpha = has_float_c(GetParam()) ? std::optional(0.1F) : std::nullopt;
        EXPECT_TRUE(is_correct(what));
    }
}

// Whole vectors and whole tiles may take paths that ragged sizes never reach.
TEST_P(Fusion, FillsWholeTilesWithEverySplit) {
    for (int split_k = 1; split_k <= (emulated ? 1 : 8); ++split_k) {
        for (const Recipe recipe : some_recipes(split_k)) {
            Case what =
                with(recipe, case_for(GetParam(), {tile_m, (emulated ? 1 : 2) * tile_n, split_k * tile_k}));
            what.a = what.b = what.c = what.epilogue.residual_placement = Placement::packed;
            what.split_k = split_k;
            what.schedule = grid;
            EXPECT_TRUE(is_correct(what));
        }
    }
}

TEST_P(Fusion, TakesSwigluOnlyIfItStagesRowsOfC) {
    if (!has_float_c(GetParam())) GTEST_SKIP() << "an int32 C has no epilogue";
    const Case what = with(Recipe::swiglu, case_for(GetParam(), {3, 2, 9}));
    if (takes_swiglu(GetParam())) {
        EXPECT_TRUE(is_correct(what));
    } else {
        EXPECT_TRUE(is_refused(Trial(what), TILECAST_UNSUPPORTED_PROBLEM, "SWIGLU|SwiGLU"));
    }
}

TEST_P(Fusion, AppliesTheEpilogueToZerosWhereKIsZero) {
    for (const Recipe recipe : some_recipes(1)) {
        Case what = with(recipe, ragged());
        what.size.k = 0;
        EXPECT_TRUE(is_correct(what));
    }
}

TEST_P(Fusion, RunsStridedBatches) {
    const Batch batches[] = {{.count = 3},
                             {.count = 2, .shares_a = true, .aligned = false},
                             {.count = 2, .shares_b = true, .shares_the_rest = true},
                             {.count = 3, .aligned = false}};
    for (size_t i = 0; i < std::size(batches); ++i) {
        if (emulated && i != turn % std::size(batches)) continue;
        for (const size_t j : {size_t{0}, 1 + (turn + i) % (std::size(settings) - 1), size_t{1}, size_t{3}}) {
            for (const Recipe recipe : some_recipes(i + j)) {
                Case what = in(settings[j], with(recipe, ragged(settings[j].split_k)));
                if (emulated && j == 0) what.size.m = 3;
                what.batch = batches[i];
                EXPECT_TRUE(is_correct(what));
            }
            if (emulated && j > 0) break;
        }
    }
}

TEST_P(Fusion, RunsGroups) {
    const auto tile = static_cast<int32_t>(tile_m);
    if (!takes_groups) {
        EXPECT_TRUE(is_refused(Trial(grouped({1, 2}, 3)), TILECAST_UNSUPPORTED_PROBLEM, "group"));
        return;
    }
    for (size_t i = 0; i < std::size(settings); ++i) {
        if (emulated && i != turn % std::size(settings)) continue;
        for (const Recipe recipe : some_recipes(i)) {
            // Five rows are left over.
            Case what = grouped({0, 3, 0, 0, tile + 1, -7, emulated ? 0 : 2 * tile, 0},
                                (emulated ? 1 : 3) * tile_m + 9, settings[i].split_k);
            EXPECT_TRUE(is_correct(in(settings[i], with(recipe, what))));
        }
    }
}

TEST_P(Fusion, RunsMaskedGroups) {
    if (!takes_groups) GTEST_SKIP() << "its A or its C is column-major";
    const auto rows = static_cast<int32_t>(tile_m + 3);
    for (size_t i = 0; i < std::size(settings); ++i) {
        if (emulated && i != (turn + 1) % std::size(settings)) continue;
        for (const Recipe recipe : some_recipes(i)) {
            Case what = grouped({rows - 2, -1, emulated ? 2 : rows + 1}, rows, settings[i].split_k);
            what.batch.masked = true;
            what.batch.typical_rows = 1;
            EXPECT_TRUE(is_correct(in(settings[i], with(recipe, what))));
        }
    }
}

TEST_P(Fusion, AppliesTheRarerActivations) {
    if (!has_float_c(GetParam())) GTEST_SKIP() << "an int32 C has no epilogue";
    for (const tilecast_activation activation : {TILECAST_ACTIVATION_GEGLU, TILECAST_ACTIVATION_GEGLU_TANH,
                                                 TILECAST_ACTIVATION_SWIGLU_OAI, TILECAST_ACTIVATION_RELU2}) {
        if (emulated && (activation + turn) % 4 != 0) continue;
        Case what = with(Recipe::swiglu, case_for(GetParam(), {5, tile_n + 6, 75}));
        what.epilogue.activation = activation;
        what.epilogue.alpha = 4 * small_alpha;  // so that some values pass gpt-oss's limits
        if (what.is_gated() && !takes_swiglu(GetParam())) continue;
        EXPECT_TRUE(is_correct(what));
    }
}

TEST_P(Fusion, CutsGroupsOffAtTheLastRow) {
    if (!takes_groups) GTEST_SKIP() << "its A or its C is column-major";
    constexpr int32_t most = std::numeric_limits<int32_t>::max(), least = std::numeric_limits<int32_t>::min();
    for (const Recipe recipe : some_recipes(2)) {
        Trial trial(with(recipe, grouped({0, 0, 0, 0, 0}, 7)));
        ASSERT_TRUE(succeeds(trial.run()));
        EXPECT_TRUE(trial.c_is_untouched());
        trial.regroup({least, 2, most, most, 4});
        EXPECT_TRUE(trial.run_and_verify());
    }
}

// What a block keeps for one tile, such as its scales and bias, must not reach the next.
TEST_P(Fusion, LoopsOverTilesOfSeveralProducts) {
    // A persistent grid leaves each block room for twice its accumulators, and has at least two for the
    // largest.
    const int64_t blocks =
        device().compute_units * std::clamp<int64_t>(32768 / (tile_m * tile_n), 2, emulated ? 16 : 32);
    const int64_t across = emulated ? 2 : 7;
    const int64_t down = blocks / across / 3 + 1;
    size_t i = turn;
    for (const Recipe recipe : some_recipes(3)) {
        Case what =
            with(recipe,
                 case_for(GetParam(), {down * tile_m - 7, across * tile_n - 8, emulated ? 8 : tile_k + 8}));
        what.schedule = persistent;
        if (++i % 2 == 0 && takes_groups) {
            const auto rows = static_cast<int32_t>(what.size.m);
            what.batch.group_rows = {rows, 0, rows + 2, rows - 1};
            what.size.m = 3 * int64_t{rows} + 2;
        } else {
            what.batch.count = 3;
        }
        EXPECT_TRUE(is_correct(what));
    }
}

// Hopper applies each of these in registers, and fetches a residual in steps between the K tiles.
TEST_P(Fusion, TakesAResidualOrAGateAloneOverSeveralTiles) {
    if (!name.starts_with("sm_90a") || GetParam().fallback != 0 || !has_float_c(GetParam()))
        GTEST_SKIP() << "it has no such path";
    const int64_t across = 16, down = 3 * int64_t{device().compute_units} / across;
    for (const int64_t k_tiles : {2, 20}) {
        Case what = case_for(GetParam(), {down * tile_m - 7, across * tile_n - 8, k_tiles * tile_k});
        what.epilogue.residual = k_tiles == 2 ? Residual::in_place : Residual::apart;
        EXPECT_TRUE(is_correct(what));
    }
    if (!takes_swiglu(GetParam())) return;
    for (const tilecast_activation gate : {TILECAST_ACTIVATION_SWIGLU, TILECAST_ACTIVATION_SWIGLU_OAI}) {
        Case what = with(Recipe::swiglu, case_for(GetParam(), {2 * tile_m - 7, 4 * tile_n, 2 * tile_k}));
        what.epilogue.activation = gate;
        what.epilogue.residual = Residual::none;
        EXPECT_TRUE(is_correct(what));
    }
}

INSTANTIATE_TEST_SUITE_P(Table, Fusion, testing::ValuesIn(testable_instances()),
                         testing::PrintToStringParamName());

class Activation : public testing::TestWithParam<Instance> {};

/// Steps of about 1/40 from -12 to 12, and then the edges of exp2's and fp32's range.
std::vector<double> sweep() {
    std::vector<double> values;
    for (int i = -480; i < 480; ++i) values.push_back((i + uniform(1, i + 480) / 2) / 40);
    for (const double magnitude : {0.0, 1e-30, 1e-6, 20.0, 87.0, 89.0, 104.0, 130.0, 1e4, 1e13, 1e20, 3e38})
        values.insert(values.end(), {magnitude, -magnitude});
    values.insert(values.end(),
                  {std::numeric_limits<double>::infinity(), std::numeric_limits<double>::quiet_NaN()});
    return values;
}

// The bias carries the values, as it is fp32.
TEST_P(Activation, IsAccurateOverItsWholeRange) {
    const std::vector<double> values = sweep();
    for (const tilecast_activation activation : {TILECAST_ACTIVATION_RELU, TILECAST_ACTIVATION_GELU,
                                                 TILECAST_ACTIVATION_GELU_TANH, TILECAST_ACTIVATION_SILU}) {
        Case what = case_for(GetParam(), {1, std::ssize(values), 8});
        what.inputs = [](HostMatrix& a, HostMatrix& b) {
            for (HostMatrix* matrix : {&a, &b}) matrix->fill([](int64_t /*i*/) { return 0; });
        };
        what.epilogue = {.bias = Bias::of_fp32,
                         .bias_values = [&](int64_t column) { return values[column]; },
                         .activation = activation};
        const Trial trial(what);
        EXPECT_TRUE(trial.run_and_verify());
        // The tolerance grows with |v|, but a large negative value must still come to nothing.
        const HostMatrix c = trial.c();
        for (int64_t column = 0; column < std::ssize(values); ++column) {
            if (values[column] > -20 || std::isnan(values[column])) continue;
            EXPECT_NEAR(c.get(0, column), 0, 2e-6) << "activation " << activation << " of " << values[column];
        }
    }
}

INSTANTIATE_TEST_SUITE_P(Table, Activation, testing::ValuesIn(instances_where([](const Instance& instance) {
                             return instance.c_dtype == TILECAST_FP32 && instance.functor == nullptr;
                         })),
                         testing::PrintToStringParamName());
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Activation);

}  // namespace
}  // namespace tilecast::support
