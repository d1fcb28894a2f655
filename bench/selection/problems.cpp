#include "bench/selection/problems.hpp"

#include <cmath>
#include <random>

namespace tilecast::bench {

Problem problem_of(int64_t m, int64_t n, int64_t k) {
    Problem problem;
    problem.m = m;
    problem.n = n;
    problem.k = k;
    problem.a_dtype = problem.b_dtype = problem.c_dtype = TILECAST_BF16;
    problem.workspace_bytes = SIZE_MAX;
    return problem;
}

std::vector<Problem> random_problems(int count, unsigned seed) {
    std::mt19937 random(seed);
    const auto size = [&](double least, double most, int64_t multiple) {
        const double share = static_cast<double>(random()) / static_cast<double>(std::mt19937::max());
        return std::llround(least * std::pow(most / least, share)) / multiple * multiple;
    };
    std::vector<Problem> problems(count);
    for (Problem& problem : problems) {
        const int64_t m = size(1, 16384, 1), n = size(64, 32768, 64), k = size(128, 16384, 64);
        problem = problem_of(m, n, k);
    }
    return problems;
}

}  // namespace tilecast::bench
