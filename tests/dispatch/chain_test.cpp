// 100 GEMMs in a row, each reading the one before and overwriting what that one read. A kernel that starts
// early must neither read nor write until its predecessor has finished.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "support/parallel.hpp"
#include "support/testing/trial.hpp"
#include "support/validate.hpp"

namespace tilecast::support {
namespace {

constexpr int links = 100;

/// A, A, B, B: so that every role follows every role.
bool reads_as_b(int link) { return link / 2 % 2 == 1; }

/// The other operand is a permutation, which keeps the values exact however long the chain.
class Chain {
public:
    explicit Chain(int64_t side)
        : gemm_(*built_precisions().front(), {side, side, side}, "rcr"),
          start_(gemm_.c),
          permutation_(stream_, gemm_.c.bytes()),
          even_(stream_, gemm_.c.bytes()),
          odd_(stream_, gemm_.c.bytes()) {
        std::vector<int64_t> source(side);
        std::iota(source.begin(), source.end(), 0);
        std::shuffle(source.begin(), source.end(), std::mt19937(side));
        HostMatrix permutation(gemm_.c);
        permutation.fill([&](int64_t i) { return i % side == source[i / side] ? 1.0 : 0.0; });
        permutation_.write(permutation.bytes());
        start_.fill([](int64_t i) { return std::round(100 * uniform(1, i)); });
        expected_ = follow(source);
    }

    Problem problem() const { return gemm_.problem(); }

    testing::AssertionResult is_correct(Problem problem, bool in_graph) const {
        const GuardedBuffer workspace(stream_, workspace_bytes(problem));
        problem.workspace = workspace.data();
        problem.workspace_bytes = workspace.size();
        even_.write(start_.bytes());
        stream_.fill(odd_.data(), poison, odd_.size());
        if (in_graph) {
            const Graph graph(stream_, [&] { enqueue(problem); });
            graph.replay();
            stream_.synchronize();
        } else {
            enqueue(problem);
        }
        HostMatrix end(gemm_.c);
        end.bytes() = even_.read();
        const Verdict verdict = validate(end, expected_, {0, 0});
        return testing::AssertionResult(verdict.passed())
               << verdict.message << "\n  " << plan_of(problem).instance << ", split_k " << problem.split_k
               << (in_graph ? ", in a graph" : ", in a stream");
    }

private:
    void enqueue(Problem problem) const {
        for (int link = 0; link < links; ++link) {
            problem.a = (link % 2 == 0 ? even_ : odd_).data();
            problem.b = permutation_.data();
            problem.c = (link % 2 == 0 ? odd_ : even_).data();
            if (reads_as_b(link)) std::swap(problem.a, problem.b);
            check(library().gemm(problem, stream_.get()));
        }
    }

    /// Traces each element of the last product back to the start.
    std::vector<double> follow(const std::vector<int64_t>& source) const {
        const int64_t side = gemm_.c.rows;
        std::vector<double> end(side * side);
        // After the links so far, element (i, j) is start(first[i], second[j]), or start(second[j],
        // first[i]).
        std::vector<int64_t> first(side);
        std::iota(first.begin(), first.end(), 0);
        std::vector<int64_t> second = first;
        bool transposed = false;
        for (int link = 0; link < links; ++link) {
            const std::vector<int64_t> before = second;
            for (int64_t j = 0; j < side; ++j) second[j] = before[source[j]];
            if (reads_as_b(link)) {
                std::swap(first, second);
                transposed = !transposed;
            }
        }
        parallel_for(side, side, [&](int64_t i) {
            for (int64_t j = 0; j < side; ++j) {
                end[i * side + j] =
                    transposed ? start_.get(second[j], first[i]) : start_.get(first[i], second[j]);
            }
        });
        return end;
    }

    Gemm gemm_;
    Stream stream_;
    HostMatrix start_;
    GuardedBuffer permutation_, even_, odd_;
    std::vector<double> expected_;
};

class Chains : public testing::TestWithParam<int64_t> {
protected:
    const Chain chain{GetParam()};
};

TEST_P(Chains, AreCorrectAsTheLibraryChooses) {
    EXPECT_TRUE(chain.is_correct(chain.problem(), false));
    if (!emulated) {
        EXPECT_TRUE(chain.is_correct(chain.problem(), true));
    }
}

TEST_P(Chains, AreCorrectOnEveryInstance) {
    if (emulated) GTEST_SKIP() << "emulated kernels never overlap";
    Problem problem = chain.problem();
    for (const Instance& instance : instances_for(problem)) {
        for (const int split_k : {1, 3}) {
            problem.instance = instance.name;
            problem.split_k = split_k;
            EXPECT_TRUE(chain.is_correct(problem, false));
            EXPECT_TRUE(chain.is_correct(problem, true));
        }
    }
}

// Unaligned; few enough blocks for several kernels to be resident together; and more than one wave.
INSTANTIATE_TEST_SUITE_P(Sides, Chains,
                         testing::ValuesIn(emulated ? std::vector<int64_t>{30}
                                                    : std::vector<int64_t>{250, 512, 2304}),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace tilecast::support
