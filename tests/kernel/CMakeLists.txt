# The tests of instance_test.cpp on every matrix instruction of the other AMD targets.
if(TILECAST_RESOLVED_BACKEND STREQUAL "emulator")
  tilecast_add_library(target_gemms SHARED CONFIG targets.yaml BACKEND emulator
                       TARGETS gfx90a gfx950 gfx1100 gfx1201)
  tilecast_add_device_test(targets instance_test.cpp targets_library.cpp)
  target_link_libraries(targets_test PRIVATE target_gemms)
endif()

tilecast_add_device_test(kernel instance_test.cpp)
