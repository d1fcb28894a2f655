add_executable(core_test divisor_test.cpp)
target_include_directories(core_test PRIVATE "${PROJECT_SOURCE_DIR}/include")
target_link_libraries(core_test PRIVATE GTest::gtest_main)
add_test(NAME core COMMAND core_test)
