# Tests that take the whole GPU, or reset it, and so are programs of their own.
if(NOT TILECAST_RESOLVED_BACKEND STREQUAL "cuda")
  return()
endif()

tilecast_add_device_test(contention contention_test.cpp occupation.cpp)
tilecast_target_device_sources(contention_test spin_kernel.cpp)
set_tests_properties(contention PROPERTIES RUN_SERIAL TRUE TIMEOUT 600)

tilecast_add_device_test(launch_cache launch_cache_test.cpp)
