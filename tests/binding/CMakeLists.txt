if(TILECAST_RESOLVED_BACKEND STREQUAL "emulator")
  set(targets gfx942)
  set(numpy_libraries "TILECAST_LIBRARY=$<TARGET_FILE:tilecast_gemm>"
                      "TILECAST_TARGETS_LIBRARY=$<TARGET_FILE:targets_gemms>")
else()
  set(targets ${TILECAST_RESOLVED_TARGETS})
  set(numpy_libraries "")
endif()
tilecast_add_library(inference_gemms SHARED CONFIG inference.yaml TARGETS ${targets}
                     BACKEND ${TILECAST_RESOLVED_BACKEND})

add_test(NAME binding COMMAND "${python_with_torch}" -m pytest -ra -p no:cacheprovider "${CMAKE_CURRENT_SOURCE_DIR}")
set_property(TEST binding PROPERTY ENVIRONMENT
  "TILECAST_INFERENCE_LIBRARY=$<TARGET_FILE:inference_gemms>" ${numpy_libraries})
