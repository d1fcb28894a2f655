// Scales, epilogues, batches and groups where the library chooses the instance.
#include <algorithm>
#include <numeric>

#include "tests/kernel/recipes.hpp"

namespace tilecast::support {
namespace {

struct Feature {
    const char* name;
    void (*add)(Case&);
};

void PrintTo(const Feature& feature, std::ostream* out) { *out << feature.name; }

void activate(Case& what, tilecast_activation activation) {
    what.epilogue.activation = activation;
    // Otherwise nearly all sums lie where an activation is straight.
    what.inputs = [](HostMatrix& a, HostMatrix& b) {
        for (HostMatrix* matrix : {&a, &b})
            matrix->fill(
                [seed = matrix == &a ? 1 : 2](int64_t i) { return round_to_whole(0.7 * uniform(seed, i)); });
    };
}

// In the order in which they apply.
// clang-format off
const Feature features[] = {
    {"TensorScaleOfA", [](Case& what) { what.a_scales.scaling = TILECAST_SCALING_TENSOR; }},
    {"TensorScaleOfB", [](Case& what) { what.b_scales.scaling = TILECAST_SCALING_TENSOR; }},
    {"RowScalesOfA", [](Case& what) { what.a_scales.scaling = TILECAST_SCALING_ROWS; }},
    {"RowScalesOfB", [](Case& what) { what.b_scales.scaling = TILECAST_SCALING_ROWS; }},
    {"Alpha", [](Case& what) { what.epilogue.alpha = -0.375F; }},
    {"Bias", [](Case& what) { what.epilogue.bias = Bias::of_c_type; }},
    {"Beta", [](Case& what) { what.epilogue.beta = 1.5F; }},
    {"Relu", [](Case& what) { activate(what, TILECAST_ACTIVATION_RELU); }},
    {"Residual", [](Case& what) { what.epilogue.residual = Residual::apart; }},
    {"Gelu", [](Case& what) { activate(what, TILECAST_ACTIVATION_GELU); }},
    {"ResidualInPlace", [](Case& what) { what.epilogue.residual = Residual::in_place; }},
    {"GeluTanh", [](Case& what) { activate(what, TILECAST_ACTIVATION_GELU_TANH); }},
    {"Fp32Bias", [](Case& what) { what.epilogue.bias = Bias::of_fp32; }},
    {"Silu", [](Case& what) { activate(what, TILECAST_ACTIVATION_SILU); }},
    {"Batch", [](Case& what) { what.batch.count = 2; }},
    {"Swiglu", [](Case& what) { activate(what, TILECAST_ACTIVATION_SWIGLU); }},
    {"Groups", [](Case& what) { what.batch.group_rows = {5, 0, 11}; }},
    {"BatchInvariant", [](Case& what) { what.batch_invariant = true; }},
};
// clang-format on

/// On the library's first plain kind with a floating-point C.
class Features : public testing::Test {
protected:
    void SetUp() override {
        const std::vector<const Precision*> built = built_precisions();
        const auto found = std::ranges::find_if(built, [](const Precision* one) { return one->c != int32; });
        if (found == built.end()) GTEST_SKIP() << "the library has no plain instance with a floating-point C";
        precision_ = *found;
    }

    Case of_size(Size size) const { return {.precision = precision_, .size = size}; }
    Case small() const { return of_size(emulated ? Size{19, 42, 72} : Size{219, 298, 200}); }

private:
    const Precision* precision_ = nullptr;
};

class EachFeature : public Features, public testing::WithParamInterface<Feature> {};

TEST_P(EachFeature, WorksAlone) {
    Case what = small();
    GetParam().add(what);
    EXPECT_TRUE(Trial(what).run_and_verify());
    what.split_k = 2;
    EXPECT_TRUE(is_correct(what));
}

TEST_P(EachFeature, WorksWithTheNextTwo) {
    const size_t first = std::ranges::find(features, GetParam().add, &Feature::add) - std::begin(features);
    Case what = small();
    GetParam().add(what);
    for (const size_t next : {first + 1, first + 2}) {
        features[next % std::size(features)].add(what);
        EXPECT_TRUE(is_correct(what));
    }
}

// A column-major C may run as the transposed product, in which rows and columns change places.
TEST_P(EachFeature, WorksInOtherLayouts) {
    for (const char* orders : {"ccc", "rrc", "rcc", "crr"}) {
        Case what = small();
        if (what.precision->b.is_packed() && orders[1] == 'r') continue;
        what.orders = orders;
        GetParam().add(what);
        EXPECT_TRUE(is_correct(what));
    }
}

INSTANTIATE_TEST_SUITE_P(Chosen, EachFeature, testing::ValuesIn(features), testing::PrintToStringParamName());

TEST_F(Features, BetaOfZeroDoesNotReadC) {
    for (const int split_k : {1, 2}) {
        for (const float zero : {0.0F, -0.0F}) {
            Case what = with(Recipe::gelu, small());
            what.epilogue.beta = zero;  // which leaves C as NaN
            what.split_k = split_k;
            EXPECT_TRUE(is_correct(what));
        }
    }
}

TEST_F(Features, AlphaOfZeroLeavesTheRest) {
    Case what = with(Recipe::residual, small());
    what.epilogue.alpha = 0.0F;
    EXPECT_TRUE(is_correct(what));
}

TEST_F(Features, AlphaAndBetaAreReadDuringTheCall) {
    const Case what = with(Recipe::residual, small());
    Trial trial(what);
    float alpha = *trial.problem.alpha, beta = *trial.problem.beta;
    trial.problem.alpha = &alpha;
    trial.problem.beta = &beta;
    ASSERT_TRUE(succeeds(trial.run()));
    alpha = beta = 100;
    EXPECT_TRUE(trial.verify());
}

TEST_F(Features, ABiasMayNameTheTypeOfC) {
    Trial trial(with(Recipe::linear, small()));
    trial.problem.bias_dtype = trial.problem.c_dtype;
    EXPECT_TRUE(trial.run_and_verify());
}

TEST_F(Features, RowScalesMayLieApart) {
    for (const Recipe recipe : {Recipe::linear, Recipe::gelu, Recipe::swiglu}) {
        Case what = with(recipe, small());
        what.a_scales.placement = Placement::odd;
        what.b_scales.placement = Placement::shifted;
        EXPECT_TRUE(is_correct(what));
    }
}

TEST_F(Features, KOfZeroNeedsNoOperands) {
    for (const Recipe recipe : recipes) {
        Trial trial(with(recipe, of_size({19, 42, 0})));
        trial.problem.a = trial.problem.b = nullptr;
        EXPECT_TRUE(trial.run_and_verify());
    }
}

TEST_F(Features, AnEmptyCIsNoError) {
    for (const Size size : {Size{0, 42, 72}, {19, 0, 72}}) {
        for (const Batch& batch : {Batch{}, Batch{.count = 2}, Batch{.group_rows = {3, 4}}}) {
            Case what = with(Recipe::swiglu, of_size(size));
            what.batch = batch;
            EXPECT_TRUE(is_correct(what));
        }
    }
}

TEST_F(Features, ABatchOfOneIsAPlainProduct) {
    Case what = with(Recipe::gelu, small());
    what.batch.count = 1;
    EXPECT_TRUE(is_correct(what));
}

// As the heads of attention do: each product has some columns of one C.
TEST_F(Features, TheCsOfABatchMayInterleave) {
    for (const int64_t n : {16, 13}) {
        Trial trial(with(Recipe::gelu, of_size({19, 3 * n, 72})));
        Problem& problem = trial.problem;
        problem.n = n;
        problem.batch_count = 3;
        problem.b_batch_stride = n * problem.b_stride;
        problem.c_batch_stride = problem.residual_batch_stride = problem.bias_batch_stride =
            problem.b_scales.batch_stride = n;
        trial.provide_workspace();
        EXPECT_TRUE(trial.run_and_verify());
    }
}

TEST_F(Features, UnalignedBatchesAndGroupsNeedNoWorkspace) {
    for (const Batch& batch :
         {Batch{.count = 2, .aligned = false}, Batch{.group_rows = {5, 0, 11}, .aligned = false}}) {
        for (const Placement a : {Placement::aligned, Placement::odd}) {
            Case what = with(Recipe::silu, small());
            what.a = a;
            what.batch = batch;
            EXPECT_TRUE(Trial(what).run_and_verify());
            EXPECT_TRUE(is_correct(what));
        }
    }
}

TEST_F(Features, ABatchMayBeLongerThanAGridsSecondSide) {
    Case what = with(Recipe::linear, of_size({2, 3, 8}));
    what.batch.count = emulated ? 70 : 70000;
    EXPECT_TRUE(is_correct(what));
}

TEST_F(Features, GroupsMayBeMoreThanABlockHasThreads) {
    Case what = with(Recipe::linear, of_size({0, 24, 40}));
    for (int i = 0; i < (emulated ? 300 : 1100); ++i)
        what.batch.group_rows.push_back(i % (emulated ? 97 : 3) == 1 ? 1 + i % 5 : 0);
    what.size.m = std::reduce(what.batch.group_rows.begin(), what.batch.group_rows.end()) + 1;
    EXPECT_TRUE(is_correct(what));
}

TEST_F(Features, RowsThatNoGroupTakesMayBeZeroed) {
    std::vector<int32_t> many(150, 0);
    many[3] = 5, many[131] = 11, many[140] = -4;
    for (const auto& [orders, n] : {std::pair{"rcr", 24}, {"rcr", 21}, {"rcc", 24}}) {
        for (const std::vector<int32_t>& counts : {std::vector{5, 0, 11}, many}) {
            Case what = of_size({24, n, 40});
            what.orders = orders;
            what.batch = {.group_rows = counts, .shares_b = true};
            Trial trial(what);
            ASSERT_TRUE(trial.run_and_verify());
            const HostMatrix kept = trial.c();
            trial.problem.zero_ungrouped_rows = 1;
            ASSERT_TRUE(succeeds(trial.run()));
            trial.stream().synchronize();
            const HostMatrix zeroed = trial.c();
            for (int at = 0; at < 24 * n; ++at)
                ASSERT_EQ(zeroed.get(at / n, at % n), at / n < 16 ? kept.get(at / n, at % n) : 0)
                    << orders << at;
        }
    }
}

TEST_F(Features, GroupsMayShareTheirWeights) {
    Case what = with(Recipe::gelu, small());
    what.batch = {.group_rows = {5, 0, 11}, .shares_b = true};
    EXPECT_TRUE(is_correct(what));
}

/// Every kind of problem that the library serves.
class Kind : public testing::TestWithParam<Instance> {
protected:
    static Case of_size(Recipe recipe, Size size) { return with(recipe, case_like(GetParam(), size)); }
};

TEST_P(Kind, TakesEpiloguesInEveryOrderOfC) {
    for (const Recipe recipe : {Recipe::gelu, Recipe::swiglu}) {
        for (const char* orders : {"rcr", "ccc"}) {
            Case what = of_size(recipe, {9, 138, 136});
            what.orders = orders;
            EXPECT_TRUE(Choosing(what).run_and_verify());
        }
    }
}

TEST_P(Kind, ReplaysGroupsWithOtherCounts) {
    const int32_t rows = emulated ? 3 : 100;
    for (const int split_k : {0, 2}) {
        Case what = of_size(split_k == 0 ? Recipe::swiglu : Recipe::linear,
                            {6 * rows, emulated ? 24 : 520, emulated ? 136 : 1032});
        what.batch.group_rows = {rows, rows, rows, rows};
        what.split_k = split_k;
        Choosing trial(what);
        const Graph graph(trial.stream(), [&] { check(trial.run()); });
        for (const std::vector<int32_t>& counts :
             {std::vector{0, 6 * rows, 0, 0}, {1, 2 * rows, 0, 3 * rows + 1}, {0, 0, 0, 0}}) {
            trial.regroup(counts);
            trial.restore_c();
            graph.replay();
            EXPECT_TRUE(trial.verify());
        }
    }
}

TEST_P(Kind, ServesTheLayersOfAModel) {
    if (emulated) GTEST_SKIP() << "too large for the emulator";
    EXPECT_TRUE(Choosing(of_size(Recipe::silu, {1, 2048, 4096})).run_and_verify());
    EXPECT_TRUE(Choosing(of_size(Recipe::swiglu, {16, 5632, 2048})).run_and_verify());
    EXPECT_TRUE(Choosing(of_size(Recipe::residual, {1500, 2048, 1024})).run_and_verify());

    Case experts = of_size(Recipe::swiglu, {0, 768, 512});
    for (int i = 0; i < 64; ++i) experts.batch.group_rows.push_back(i % 9 == 0 ? 0 : i * 37 % 129);
    experts.size.m = std::reduce(experts.batch.group_rows.begin(), experts.batch.group_rows.end());
    EXPECT_TRUE(Choosing(experts).run_and_verify());
}

INSTANTIATE_TEST_SUITE_P(Chosen, Kind, testing::ValuesIn(one_of_each_kind()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace tilecast::support
