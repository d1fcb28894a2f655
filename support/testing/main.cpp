// The entry point of tests that need a device. A build for a GPU that this machine lacks skips them.
#include <gtest/gtest.h>

#include <iostream>

#include "support/gpu.hpp"

int main(int argc, char** argv) {
    try {
        std::cout << tilecast::support::describe_device() << "\n";
    } catch (const std::exception& error) {
        constexpr int skipped = 77;
        std::cout << "These tests need a GPU: " << error.what() << "\n";
        return tilecast::support::emulated ? 1 : skipped;
    }
    testing::InitGoogleTest(&argc, argv);
    return RUN_ALL_TESTS();
}
