add_test(NAME examples
  COMMAND "${Python3_EXECUTABLE}" -m pytest -ra -p no:cacheprovider "${CMAKE_CURRENT_SOURCE_DIR}")
set_tests_properties(examples PROPERTIES
  ENVIRONMENT "TILECAST_PROGRAMS=$<TARGET_FILE_DIR:tile_example_gemm_universal>")

# The same programs on a library of their own, for the types that the build's config may lack.
if(TILECAST_RESOLVED_BACKEND STREQUAL "emulator")
  tilecast_add_library(flatmm_gemms SHARED CONFIG flatmm.yaml TARGETS gfx950 BACKEND emulator)
  add_library(use_flatmm_gemms OBJECT ../kernel/other_library.cpp)
  target_compile_definitions(use_flatmm_gemms PRIVATE OTHER_LIBRARY=flatmm_gemms_library)
  target_link_libraries(use_flatmm_gemms PUBLIC tilecast_support flatmm_gemms)

  foreach(name gemm_universal mixed_prec_flatmm mx_flatmm)
    add_executable(gfx950_${name} $<TARGET_OBJECTS:tile_example_${name}>)
    target_link_libraries(gfx950_${name} PRIVATE tilecast_example_driver use_flatmm_gemms)
    set_target_properties(gfx950_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/bin")
  endforeach()
  set_property(TEST examples APPEND PROPERTY ENVIRONMENT
               "TILECAST_GFX950_PROGRAMS=$<TARGET_FILE_DIR:gfx950_mx_flatmm>")
endif()
