// Random cases against float64. docs/testing.md lists the variables that choose them.
#include <atomic>
#include <charconv>
#include <cstdlib>
#include <iostream>
#include <map>
#include <mutex>
#include <set>
#include <stdexcept>
#include <thread>

#include "support/testing/trial.hpp"
#include "support/text.hpp"
#include "tests/kernel/drawn_case.hpp"

namespace tilecast::support {
namespace {

std::optional<uint64_t> number_in_environment(const char* name) {
    const char* const given = std::getenv(name);
    if (given == nullptr) return std::nullopt;
    const std::string_view text = given;
    uint64_t number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc() || end != text.data() + text.size())
        throw std::invalid_argument(concat(name, " is \"", text, "\"; it must be a whole number"));
    return number;
}

/// How often each trait was there, among the cases that could have had it.
class Coverage {
public:
    void add(const DrawnCase& drawn) {
        const std::scoped_lock lock(mutex_);
        const Case& what = drawn.what;
        note("a named instance", drawn.names_instance);
        note("random values", what.values == Values::random);
        note("M of at most 16", what.size.m <= 16);
        note("an odd N", what.size.n % 2 == 1);
        note("K a multiple of 16", what.size.k % 16 == 0);
        note("a column-major A", what.orders[0] == 'c');
        if (!what.precision->b.is_packed()) note("a row-major B", what.orders[1] == 'r');
        note("a column-major C", what.orders[2] == 'c');
        for (const auto& [name, placement] : {std::pair{"A", what.a}, {"B", what.b}, {"C", what.c}}) {
            note(concat("a packed ", name), placement == Placement::packed);
            note(concat("an odd stride of ", name), placement == Placement::odd);
            note(concat("an unaligned ", name),
                 placement == Placement::shifted || placement == Placement::halfway);
        }
        note("a strided batch", what.batch.count > 1);
        if (!drawn.names_instance) note("groups", what.batch.is_grouped());
        note("batch invariance", what.batch_invariant);
        note("a demanded split", what.split_k > 1);
        note("less workspace than it asks for",
             drawn.workspace == WorkspaceSize::part || drawn.workspace == WorkspaceSize::none);
        if (what.precision->c == int32) return;
        const Epilogue& epilogue = what.epilogue;
        if (!what.a_scales.vary_along_k())
            note("scales of A", what.a_scales.scaling != TILECAST_SCALING_NONE);
        if (!what.b_scales.vary_along_k())
            note("scales of B", what.b_scales.scaling != TILECAST_SCALING_NONE);
        note("alpha", epilogue.alpha.has_value());
        note("beta", epilogue.beta.has_value());
        note("a bias", epilogue.bias != Bias::none);
        note("an activation", epilogue.activation != TILECAST_ACTIVATION_NONE);
        if (!drawn.names_instance) note("SwiGLU", what.is_gated());
        note("a residual", epilogue.residual != Residual::none);
    }

    void add(const Plan& plan, Size size) {
        if (plan.instance == nullptr) return;
        const Instance instance = find_instance(plan.instance).value_or(Instance{});
        const std::scoped_lock lock(mutex_);
        ran_.emplace(plan.instance);
        ++types_[precision_of(instance).name];
        note("ran a fallback", instance.fallback != 0);
        note("ran several tiles", size.m > instance.block_tile[0] || size.n > instance.block_tile[1]);
        note("ran three steps of K or more", size.k > int64_t{2} * instance.block_tile[2]);
        note("ran with K split", plan.split_k > 1);
        note("ran persistently", plan.schedule == TILECAST_SCHEDULE_PERSISTENT);
        note("ran in the workspace", plan.workspace_bytes > 0);
    }

    /// Where there are enough cases that chance cannot be the reason.
    void expect_variety() const {
        constexpr int enough = 400, rarest = 50;
        for (const auto& [trait, count] : counts_) {
            if (count.all < enough) continue;
            EXPECT_GE(std::min(count.with, count.all - count.with), count.all / rarest)
                << trait << ": " << count.with << " of " << count.all;
        }
    }

    size_t instances_run() const { return ran_.size(); }

    void print() const {
        for (const auto& [trait, count] : counts_)
            std::cout << "  " << trait << ": " << count.with << " of " << count.all << '\n';
        for (const auto& [type, count] : types_) std::cout << "  ran in " << type << ": " << count << '\n';
    }

private:
    struct Count {
        int with = 0, all = 0;
    };

    void note(const std::string& trait, bool is_there) {
        counts_[trait].with += is_there ? 1 : 0;
        ++counts_[trait].all;
    }

    std::mutex mutex_;  ///< of add()
    std::map<std::string, Count> counts_;
    std::map<std::string, int> types_;
    std::set<std::string> ran_;
};

class Properties : public testing::Test {
protected:
    void SetUp() override {
        if (table.empty()) GTEST_SKIP() << "this device runs none of the library's instances";
    }

    /// The only refusal that passes is that of a demand which needs more workspace than it is given. The case
    /// then runs with enough.
    testing::AssertionResult holds(const DrawnCase& drawn) {
        Trial trial(drawn.what);
        if (!drawn.names_instance) trial.problem.instance = nullptr;
        size_t asked = 0;
        if (!library().get_workspace_bytes(trial.problem, asked).ok()) return trial.run_and_verify();
        const size_t sizes[] = {asked, 2 * asked + 4096, asked * drawn.eighths / 8, 0};
        const size_t provided = sizes[static_cast<int>(drawn.workspace)];
        if (drawn.workspace != WorkspaceSize::none) trial.provide_workspace(provided);

        Plan plan;
        const bool demands = drawn.names_instance || drawn.what.split_k > 1 || drawn.what.batch_invariant;
        if (demands && provided < asked &&
            library().get_plan(trial.problem, plan).code == TILECAST_SHORT_WORKSPACE) {
            if (trial.run().code != TILECAST_SHORT_WORKSPACE || !trial.c_is_untouched())
                return testing::AssertionFailure() << "a call ran although its plan lacks workspace";
            ++short_loans;
            trial.provide_workspace();
        }
        if (library().get_plan(trial.problem, plan).ok()) coverage.add(plan, drawn.what.size);
        if (drawn.names_instance && plan.instance != nullptr &&
            std::string_view(plan.instance) != drawn.what.instance)
            return testing::AssertionFailure()
                   << plan.instance << " runs in place of " << drawn.what.instance;
        return trial.run_and_verify();
    }

    testing::AssertionResult case_holds(uint64_t index) {
        const DrawnCase drawn = draw_case(table, seed, index);
        coverage.add(drawn);
        try {
            return holds(drawn);
        } catch (const std::exception& error) {
            return testing::AssertionFailure() << error.what();
        }
    }

    std::string how_to_repeat(uint64_t index) const {
        const char* const devices = emulated ? std::getenv("TILECAST_EMULATED_DEVICES") : nullptr;
        return concat("To run this case alone: ",
                      devices != nullptr ? concat("TILECAST_EMULATED_DEVICES=", devices, " ") : "",
                      "TILECAST_SEED=", seed, " TILECAST_CASE=", index, " ",
                      testing::internal::GetArgvs().front(), " --gtest_filter='Properties.Random*'");
    }

    const std::vector<Instance> table = testable_instances();
    const uint64_t seed = number_in_environment("TILECAST_SEED").value_or(1);
    Coverage coverage;
    std::atomic<int> short_loans = 0;
};

TEST_F(Properties, RandomCasesAgreeWithFloat64) {
    constexpr int most_failures = 10;
    uint64_t end = number_in_environment("TILECAST_CASES").value_or(emulated ? 150 : 1000);
    uint64_t first = number_in_environment("TILECAST_SHARD").value_or(0);
    const uint64_t shards = number_in_environment("TILECAST_SHARDS").value_or(1);
    ASSERT_LT(first, std::min(shards, end))
        << "TILECAST_SHARD must be below TILECAST_SHARDS and TILECAST_CASES";
    if (const std::optional<uint64_t> only = number_in_environment("TILECAST_CASE")) {
        first = *only;
        end = first + 1;
    }

    std::atomic<uint64_t> next = first;
    std::atomic<int> cases = 0, failures = 0;
    const auto work = [&] {
        for (uint64_t index = 0; (index = next.fetch_add(shards)) < end && failures < most_failures;
             ++cases) {
            const testing::AssertionResult result = case_holds(index);
            EXPECT_TRUE(result) << how_to_repeat(index);
            failures += result ? 0 : 1;
        }
    };
    std::vector<std::thread> threads(number_in_environment("TILECAST_THREADS").value_or(1));
    for (std::thread& thread : threads) thread = std::thread(work);
    for (std::thread& thread : threads) thread.join();
    ASSERT_GT(cases, 0) << "TILECAST_THREADS must be above 0";
    std::cout << cases << " cases of seed " << seed << ", " << failures << " failed; "
              << coverage.instances_run() << " of " << table.size() << " instances ran; " << short_loans
              << " cases were first refused for a short workspace\n";
    coverage.print();
    coverage.expect_variety();
}

TEST_F(Properties, TheDrawsAreVariedAndNameEveryInstance) {
    std::set<std::string> named;
    for (uint64_t index = 0; index < std::max<size_t>(2000, 50 * table.size()); ++index) {
        const DrawnCase drawn = draw_case(table, seed, index);
        coverage.add(drawn);
        if (drawn.names_instance) named.emplace(drawn.what.instance);
    }
    coverage.expect_variety();
    EXPECT_EQ(named.size(), table.size());
}

TEST_F(Properties, ACaseDependsOnItsSeedAndIndexAlone) {
    const auto text = [&](uint64_t of_seed, uint64_t index) {
        const Case what = draw_case(table, of_seed, index).what;
        return concat(what.instance, what.size.text(), what.orders, what.split_k, describe_features(what));
    };
    const std::string first = text(3, 5);
    EXPECT_NE(text(3, 6), first);
    EXPECT_NE(text(4, 5), first);
    EXPECT_NE(text(4, 4), first);
    EXPECT_EQ(text(3, 5), first);
}

}  // namespace
}  // namespace tilecast::support
