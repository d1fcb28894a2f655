# The tests that any instance gets. They take their instances from the library that they are linked with.
add_library(instance_tests OBJECT drawn_case.cpp fusion_test.cpp instance_test.cpp numbers_test.cpp
            properties_test.cpp recipes.cpp scales_test.cpp specials_test.cpp)
# Those in which the library chooses the instance.
add_library(library_tests OBJECT features_test.cpp invariance_test.cpp moe_test.cpp refusals_test.cpp)
foreach(tests instance_tests library_tests)
  target_link_libraries(${tests} PUBLIC tilecast_test_support)
  target_compile_options(${tests} PRIVATE -O0)
  tilecast_join_sources(${tests})
endforeach()

if(TILECAST_RESOLVED_BACKEND STREQUAL "emulator")
  cmake_path(ABSOLUTE_PATH TILECAST_CONFIG BASE_DIRECTORY "${PROJECT_SOURCE_DIR}" NORMALIZE OUTPUT_VARIABLE config)
  cmake_path(GET config PARENT_PATH folder)
  set(shipped 0)
  if(folder STREQUAL "${PROJECT_SOURCE_DIR}/configs" AND NOT TILECAST_GENERATED_DIR)
    set(shipped 1)
  endif()
  target_sources(instance_tests PRIVATE banks_test.cpp)
  set_source_files_properties(banks_test.cpp PROPERTIES COMPILE_DEFINITIONS CONFIG_IS_SHIPPED=${shipped})
endif()

set(library_tests $<TARGET_OBJECTS:library_tests>)
tilecast_add_device_test(kernel $<TARGET_OBJECTS:instance_tests> ${library_tests})
set_tests_properties(kernel PROPERTIES LABELS quick)

# <name>_test gives the same tests, and those of SOURCES, to a library of its own.
function(add_cover name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "CONFIG;TARGETS;SOURCES")
  tilecast_add_library(${name}_gemms SHARED CONFIG ${arg_CONFIG} TARGETS ${arg_TARGETS}
                       BACKEND ${TILECAST_RESOLVED_BACKEND})
  tilecast_add_device_test(${name} other_library.cpp ${arg_SOURCES})
  target_compile_definitions(${name}_test PRIVATE OTHER_LIBRARY=${name}_gemms_library)
  target_link_libraries(${name}_test PRIVATE instance_tests ${name}_gemms)
  tilecast_join_sources(${name}_test functor_test.cpp)
  # Among the long tests, which start first.
  set_tests_properties(${name} PROPERTIES COST 750)
endfunction()

if(TILECAST_RESOLVED_BACKEND STREQUAL "emulator")
  add_cover(pipelines CONFIG pipelines.yaml TARGETS gfx942
            SOURCES barriers_test.cpp choice_test.cpp functor_test.cpp preshuffle_test.cpp ${library_tests})
  add_cover(targets CONFIG targets.yaml TARGETS gfx90a gfx950 gfx1100 gfx1151 gfx1201
            SOURCES barriers_test.cpp devices_test.cpp)
  add_cover(sample CONFIG sample.yaml TARGETS gfx90a gfx942 gfx950 gfx1100 gfx1201)
elseif(TILECAST_RESOLVED_BACKEND STREQUAL "cuda")
  # Code for sm_80 runs on every later NVIDIA GPU.
  add_cover(pipelines CONFIG pipelines.yaml hopper.yaml TARGETS sm_80 sm_90a
            SOURCES functor_test.cpp preshuffle_test.cpp ${library_tests})
elseif(gfx942 IN_LIST TILECAST_RESOLVED_TARGETS)
  add_cover(pipelines CONFIG pipelines.yaml TARGETS gfx942
            SOURCES functor_test.cpp preshuffle_test.cpp ${library_tests})
endif()
