add_test(NAME examples
  COMMAND "${Python3_EXECUTABLE}" -m pytest -ra -p no:cacheprovider "${CMAKE_CURRENT_SOURCE_DIR}")
set_tests_properties(examples PROPERTIES
  ENVIRONMENT "TILECAST_PROGRAMS=$<TARGET_FILE_DIR:tile_example_gemm_universal>")
