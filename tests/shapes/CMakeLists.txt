add_test(NAME shapes COMMAND "${Python3_EXECUTABLE}" -m pytest -ra -p no:cacheprovider
                             "${CMAKE_CURRENT_SOURCE_DIR}" "--ignore=${CMAKE_CURRENT_SOURCE_DIR}/models")
add_test(NAME shapes_of_models COMMAND "${python_with_torch}" -m pytest -ra -p no:cacheprovider
                                       "${CMAKE_CURRENT_SOURCE_DIR}/models")
if(TILECAST_RESOLVED_BACKEND STREQUAL "emulator")
  set_property(TEST shapes PROPERTY ENVIRONMENT "TILECAST_INFERENCE_LIBRARY=$<TARGET_FILE:inference_gemms>"
                                                "TILECAST_TARGETS_LIBRARY=$<TARGET_FILE:targets_gemms>")
endif()
