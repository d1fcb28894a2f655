// The search for the best plan, and the cache of plans.

#include <functional>

#include "selection.hpp"

namespace tilecast::bench {
namespace {

using Change = std::function<void(Problem&)>;

/// A call skips plans by their roofline bound, and an explanation estimates them all.
void expect_first_of_ranking(const Problem& problem) {
    SCOPED_TRACE(testing::Message() << problem.m << 'x' << problem.n << 'x' << problem.k);
    const Explained explained = explain(problem);
    ASSERT_EQ(explained.status, TILECAST_SUCCESS) << explained.reason;
    EXPECT_EQ(explained.candidates.front().chosen, 1);
    EXPECT_EQ(planned(problem), launch_of(explained.candidates.front()));
}

void use_fp8(Problem& problem) { problem.a_dtype = problem.b_dtype = TILECAST_E4M3; }

TEST(Search, ChoosesTheLowestEstimateForEachKindOfProblem) {
    static const int32_t group_rows = 0;
    const std::pair<const char*, Change> kinds[] = {
        {"plain", [](Problem&) {}},
        {"no workspace", [](Problem& p) { p.workspace_bytes = 0; }},
        {"unaligned", [](Problem& p) { ++p.n, ++p.k; }},
        {"straddling rows", [](Problem& p) { p.k += 8; }},
        {"rrr", [](Problem& p) { p.b_order = TILECAST_ROW_MAJOR; }},
        {"rcc", [](Problem& p) { p.c_order = TILECAST_COLUMN_MAJOR; }},
        {"persistent", [](Problem& p) { p.schedule = TILECAST_SCHEDULE_PERSISTENT; }},
        {"unsplit", [](Problem& p) { p.split_k = 1; }},
        {"batch-invariant", [](Problem& p) { p.batch_invariant = 1; }},
        {"gated", [](Problem& p) { p.activation = TILECAST_ACTIVATION_SWIGLU; }},
        {"batched", [](Problem& p) { p.batch_count = 6, p.c_batch_stride = p.m * p.n; }},
        {"grouped", [](Problem& p) { p.batch_count = 16, p.group_rows = &group_rows; }},
        {"fp8", use_fp8},
        {"block scales", [](Problem& p) { use_fp8(p), p.b_scales.scaling = TILECAST_SCALING_BLOCKS; }},
        {"group scales",
         [](Problem& p) {
             p.b_dtype = TILECAST_INT4, p.b_scales = {nullptr, TILECAST_SCALING_GROUPS, 128, 0, 0, 0};
         }},
    };
    for (const auto& [name, change] : kinds) {
        SCOPED_TRACE(name);
        for (Problem problem : random_problems(200, 7)) {
            change(problem);
            expect_first_of_ranking(problem);
        }
    }
}

TEST(Search, ABatchInvariantProductWithFewColumnsStillHasTilesForManyRows) {
    for (const int64_t n : {16, 64, 256}) {
        Problem problem = problem_of(8192, n, 7168);
        problem.batch_invariant = 1;
        EXPECT_NE(planned(problem).find("_async_"), std::string::npos) << planned(problem);
    }
}

// The fit has only Hopper's own pipelines, and must not decide for the others.
TEST(Search, ALargeProductWithoutWgmmaTakesNoTileForDecoding) {
    Problem problem = problem_of(4096, 4096, 4096);
    problem.a_dtype = problem.b_dtype = problem.c_dtype = TILECAST_FP32;
    EXPECT_EQ(planned(problem).find("_16x64x64_"), std::string::npos) << planned(problem);
}

TEST(Search, TheWorkspaceThatItAsksForGivesTheSamePlan) {
    for (Problem problem : random_problems(1000, 8)) {
        const std::string unlimited = planned(problem);
        ASSERT_TRUE(hopper().get_workspace_bytes(problem, problem.workspace_bytes).ok());
        EXPECT_EQ(planned(problem), unlimited) << problem.m << 'x' << problem.n << 'x' << problem.k;
    }
}

TEST(Search, TheExtremesOfEachSizeGetTheBestPlan) {
    for (const int64_t m : {1, 1 << 22, (1 << 22) + 1, 1 << 30}) {
        for (const int64_t n : {1, 1 << 12}) {
            for (const int64_t k : {0, 1, 1 << 20, 1 << 24}) expect_first_of_ranking(problem_of(m, n, k));
        }
    }
}

TEST(Search, MoreProblemsThanTheCacheHoldsKeepTheirPlans) {
    std::vector<Problem> problems = random_problems(10'000, 9);
    // This layout has few instances, which keeps the test quick under the sanitizers.
    for (Problem& problem : problems) problem.b_order = TILECAST_ROW_MAJOR;
    std::vector<std::string> first;
    first.reserve(problems.size());
    for (const Problem& problem : problems) first.push_back(planned(problem));
    for (size_t i = problems.size(); i-- > 0;) ASSERT_EQ(planned(problems[i]), first[i]);
}

}  // namespace
}  // namespace tilecast::bench
