// For what can be seen only in a process's first call to the library.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <iostream>

namespace tilecast::support {

/// Starts this program again, and there runs `check`, which gives an AssertionResult.
template <class Check>
void expect_in_fresh_process(const Check& check) {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    const auto run = [&] {
        const testing::AssertionResult result = check();
        std::cerr << result.message();
        std::_Exit(result ? 0 : 1);
    };
    EXPECT_EXIT(run(), testing::ExitedWithCode(0), "");
}

}  // namespace tilecast::support
