// TILECAST_LOG: a file of the distinct problems that programs have run.
#pragma once

#include <string>

#include "tuning/problem_key.hpp"

namespace tilecast::TILECAST_BACKEND {

/// Does nothing unless the variable was set at the first call. It cannot fail.
void log_problem(const ProblemKey& key, int m);

/// A line that says why the variable's file gets no log, or nothing.
std::string log_warning();

}  // namespace tilecast::TILECAST_BACKEND
