add_executable(emulator_tests
    gemm_test.cpp)
target_link_libraries(emulator_tests PRIVATE tilecast_emulator GTest::gtest_main)
gtest_discover_tests(emulator_tests)
