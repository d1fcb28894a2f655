find_package(GTest REQUIRED)
include(GoogleTest)

set(TILECAST_TORCH_PYTHON "" CACHE FILEPATH "The Python for the tests that use PyTorch, if another has it")
set(python_with_torch "${Python3_EXECUTABLE}")
if(TILECAST_TORCH_PYTHON)
  set(python_with_torch "${TILECAST_TORCH_PYTHON}")
endif()

add_subdirectory(attention)
add_subdirectory(binding)
if(TILECAST_RESOLVED_BACKEND STREQUAL "emulator")
  add_subdirectory(builder)
  add_subdirectory(calibrate)
  add_subdirectory(emulator)
  add_subdirectory(manual)
  add_subdirectory(tuning)
endif()
add_subdirectory(compatibility)
add_subdirectory(core)
add_subdirectory(dispatch)
add_subdirectory(examples)
add_subdirectory(fuzz)
add_subdirectory(kernel)
add_subdirectory(models)
add_subdirectory(shapes)
add_subdirectory(tile)
if(TILECAST_RESOLVED_BACKEND STREQUAL "emulator")
  add_subdirectory(sanitizers)
endif()

# Without pytest's cache, which several of these would write at once.
function(add_pytest name path)
  add_test(NAME ${name} COMMAND "${Python3_EXECUTABLE}" -m pytest -ra -p no:cacheprovider "${path}"
           WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
endfunction()

add_pytest(codegen codegen)
add_pytest(layers layers)
add_pytest(draw draw)
set_tests_properties(draw PROPERTIES ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER}")

# One test a file, since those of a file share a build. A file that passes but for some skips shows
# as skipped.
file(GLOB build_tests CONFIGURE_DEPENDS build/test_*.py)
foreach(path IN LISTS build_tests ITEMS "${CMAKE_CURRENT_SOURCE_DIR}/wheel")
  string(REGEX REPLACE ".*/(test_)?([^/.]+)(\\.py)?$" "build.\\2" name "${path}")
  add_pytest(${name} "${path}")
  set_tests_properties(${name} PROPERTIES TIMEOUT 1800
                       SKIP_REGULAR_EXPRESSION "=== ([0-9]+ passed, )?[0-9]+ skipped in ")
endforeach()
set_property(TEST build.wheel PROPERTY ENVIRONMENT "TILECAST_TORCH_PYTHON=${python_with_torch}")

# Those tests compile the mock themselves. This puts it before the linter.
if(TILECAST_RESOLVED_BACKEND STREQUAL "hip")
  add_library(mock_hip OBJECT EXCLUDE_FROM_ALL build/mock_hip.cpp)
  target_link_libraries(mock_hip PRIVATE tilecast_gpu_runtime)
endif()

# `scripts/test --quick` builds this target, and runs the tests that are labelled `quick`.
add_custom_target(quick_tests)
add_dependencies(quick_tests core_test dispatch_test kernel_test)
set_tests_properties(codegen layers PROPERTIES LABELS quick)

# The longest start first, in this order, so that none is left to run alone at the end.
set(cost 1000)
foreach(name nvidia_covers amd_targets cuda_library hip_library own_code wheel)
  set_tests_properties(build.${name} PROPERTIES COST ${cost})
  math(EXPR cost "${cost} - 100")
endforeach()
