# Test programs linked again, with the host code compiled under sanitizers. scripts/sanitize builds and runs them.
# Kernels, the emulator's arithmetic and the tests themselves are the objects of the plain build.
set(source "${PROJECT_SOURCE_DIR}/src")
_tilecast_dispatch_sources(dispatch_sources)
file(GLOB runtime_sources CONFIGURE_DEPENDS
     "${source}/runtime/hip/*.cpp" "${source}/runtime/launch.cpp" "${source}/emulator/runtime/*.cpp")
# Those of the engine that start threads, or that tell the sanitizers about fibres.
foreach(name block fibres launch regions)
  list(APPEND runtime_sources "${source}/emulator/engine/${name}.cpp")
endforeach()

add_custom_target(sanitized)

function(add_sanitized_objects name flags)
  add_library(${name} OBJECT EXCLUDE_FROM_ALL ${ARGN})
  _tilecast_set_up_host_target(${name} emulator)
  set_target_properties(${name} PROPERTIES CXX_VISIBILITY_PRESET default EXPORT_COMPILE_COMMANDS OFF)
  target_include_directories(${name} PRIVATE "${source}" "${source}/emulator")
  target_compile_definitions(${name} PRIVATE _GLIBCXX_ASSERTIONS)
  target_compile_options(${name} PRIVATE ${flags} -fno-sanitize-recover=all -O0 -g1)
endfunction()

# add_sanitized_program(<program> <sanitizer> <flags> OBJECTS <target>... [ARGUMENTS <argument>...])
# The linker takes the first definition that it meets, so the OBJECTS replace what the libraries hold.
function(add_sanitized_program program sanitizer flags)
  cmake_parse_arguments(PARSE_ARGV 3 arg "" "" "OBJECTS;ARGUMENTS")
  set(name ${program}_${sanitizer})
  add_executable(${name} EXCLUDE_FROM_ALL)
  foreach(target IN LISTS arg_OBJECTS program)
    target_sources(${name} PRIVATE $<TARGET_OBJECTS:${target}>)
    add_dependencies(${name} ${target})
  endforeach()
  get_target_property(libraries ${program} LINK_LIBRARIES)
  list(FILTER libraries EXCLUDE REGEX "^::@")
  target_link_libraries(${name} PRIVATE ${libraries})
  target_link_options(${name} PRIVATE ${flags})
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX)
  add_dependencies(sanitized ${name})
  add_test(NAME sanitized.${name} COMMAND ${name} ${arg_ARGUMENTS} CONFIGURATIONS sanitized)
  set_tests_properties(sanitized.${name} PROPERTIES
                       ENVIRONMENT "TILECAST_EMULATED_DEVICES=emulator:2;TILECAST_CASES=80;TILECAST_THREADS=4")
endfunction()

# These spend their time in kernels. The property test takes their paths through the host code.
string(JOIN ":" long_in_kernels *.SplitKGivesTheSameBits* *.EveryLayoutIsCorrect* *.WhatTheWorkspaceHeld*
       *.AnyWorkspaceServes*)

find_package(Boost CONFIG REQUIRED COMPONENTS context)
foreach(sanitizer address thread)
  string(REPLACE address address,undefined flags -fsanitize=${sanitizer})
  add_sanitized_objects(dispatch_${sanitizer} ${flags} ${dispatch_sources})
  add_sanitized_objects(runtime_${sanitizer} ${flags} ${runtime_sources})
  target_link_libraries(runtime_${sanitizer} PRIVATE Boost::context)

  set(library dispatch_${sanitizer} runtime_${sanitizer} tilecast_gemm)
  add_sanitized_program(dispatch_test ${sanitizer} ${flags} OBJECTS ${library}
                        ARGUMENTS --gtest_filter=-${long_in_kernels})
  add_sanitized_program(kernel_test ${sanitizer} ${flags} OBJECTS ${library} instance_tests library_tests
                        ARGUMENTS --gtest_filter=Properties.Random*:*Refus*)
  add_sanitized_program(tile_example_row_maximum ${sanitizer} ${flags} OBJECTS ${library})
  add_sanitized_program(selection_test ${sanitizer} ${flags} OBJECTS dispatch_${sanitizer}
                        ARGUMENTS --gtest_filter=-Search.ChoosesTheLowest*)
endforeach()
