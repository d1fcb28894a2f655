// Problems for the benchmark and the tests of selection.
#pragma once

#include <tilecast/tilecast.hpp>

#include <vector>

namespace tilecast::bench {

/// In bf16 and layout rcr, with all the workspace that it wants.
Problem problem_of(int64_t m, int64_t n, int64_t k);

/// M from 1 to 16,384, N from 64 to 32,768 and K from 128 to 16,384, each even in its logarithm. N and K are
/// multiples of 64. The same seed gives the same problems everywhere.
std::vector<Problem> random_problems(int count, unsigned seed);

}  // namespace tilecast::bench
