add_test(NAME binding
  COMMAND "${Python3_EXECUTABLE}" -m pytest -ra -p no:cacheprovider "${CMAKE_CURRENT_SOURCE_DIR}")
set_property(TEST binding PROPERTY ENVIRONMENT
  "TILECAST_LIBRARY=$<TARGET_FILE:tilecast_gemm>" "TILECAST_TARGETS_LIBRARY=$<TARGET_FILE:targets_gemms>")
