#include <tilecast/emulator/testing.hpp>

#include "engine/finding.hpp"

#include <algorithm>
#include <utility>

namespace tilecast::emulator {
namespace {

thread_local SkippedBarrier* innermost_skipped = nullptr;

}  // namespace

SkippedBarrier::SkippedBarrier(size_t n) : n_(n), outer_(std::exchange(innermost_skipped, this)) {}

SkippedBarrier::~SkippedBarrier() { innermost_skipped = outer_; }

std::string SkippedBarrier::location() const { return skipped() ? text(seen_[n_]) : ""; }

SkippedBarrier* SkippedBarrier::of_this_thread() { return innermost_skipped; }

bool SkippedBarrier::skips(Where where) {
    if (std::ranges::find(seen_, where) == seen_.end()) seen_.push_back(where);
    return skipped() && seen_[n_] == where;
}

}  // namespace tilecast::emulator
