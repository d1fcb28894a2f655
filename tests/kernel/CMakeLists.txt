# The tests that any instance gets. They take their instances from the library that they are linked with.
add_library(instance_tests OBJECT instance_test.cpp numbers_test.cpp)
target_link_libraries(instance_tests PUBLIC tilecast_test_support)
target_compile_options(instance_tests PRIVATE -O0)

tilecast_add_device_test(kernel $<TARGET_OBJECTS:instance_tests>)

# The same tests on every matrix instruction of the other AMD targets.
if(TILECAST_RESOLVED_BACKEND STREQUAL "emulator")
  tilecast_add_library(target_gemms SHARED CONFIG targets.yaml BACKEND emulator
                       TARGETS gfx90a gfx950 gfx1100 gfx1201)
  tilecast_add_device_test(targets barriers_test.cpp targets_library.cpp)
  target_link_libraries(targets_test PRIVATE instance_tests target_gemms)
endif()

# The same tests on a cover of the pipelines. Code for sm_80 runs on every later NVIDIA GPU.
if(TILECAST_RESOLVED_BACKEND STREQUAL "cuda")
  set(targets sm_80 sm_90a)
elseif(gfx942 IN_LIST TILECAST_RESOLVED_TARGETS)
  set(targets gfx942)
else()
  return()
endif()
tilecast_add_library(pipeline_gemms SHARED CONFIG pipelines.yaml hopper.yaml TARGETS ${targets}
                     BACKEND ${TILECAST_RESOLVED_BACKEND})
tilecast_add_device_test(pipelines pipelines_library.cpp preshuffle_test.cpp)
target_link_libraries(pipelines_test PRIVATE instance_tests pipeline_gemms)
if(TILECAST_RESOLVED_BACKEND STREQUAL "emulator")
  target_sources(pipelines_test PRIVATE barriers_test.cpp)
endif()
