# After binding/, whose library has an instance for each kind of problem.
tilecast_add_library(tuning_gemms SHARED CONFIG tuning.yaml TARGETS gfx942 BACKEND emulator)

add_library(faulty_gemms MODULE faulty.c)
target_link_libraries(faulty_gemms PRIVATE tuning_gemms ${CMAKE_DL_LIBS})

add_executable(crashing_test crashing_test.cpp)
target_link_libraries(crashing_test PRIVATE GTest::gtest_main)
target_compile_options(crashing_test PRIVATE -O0)

add_test(NAME tuning COMMAND "${python_with_torch}" -m pytest -ra -p no:cacheprovider "${CMAKE_CURRENT_SOURCE_DIR}")
set(runs tuning)
if(TILECAST_OLDEST_TORCH_PYTHON)
  add_test(NAME tuning.oldest_torch WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
           COMMAND "${TILECAST_OLDEST_TORCH_PYTHON}" -m pytest -ra -p no:cacheprovider test_compare.py test_gpu.py)
  list(APPEND runs tuning.oldest_torch)
endif()
set_property(TEST ${runs} PROPERTY ENVIRONMENT
  "TILECAST_TUNING_LIBRARY=$<TARGET_FILE:tuning_gemms>"
  "TILECAST_CRASHING_TEST=$<TARGET_FILE:crashing_test>"
  "TILECAST_FAULTY_LIBRARY=$<TARGET_FILE:faulty_gemms>"
  "TILECAST_TARGETS_LIBRARY=$<TARGET_FILE:targets_gemms>"
  "TILECAST_ATTENTION_LIBRARY=$<TARGET_FILE:attention_kernels>"
  "TILECAST_INFERENCE_LIBRARY=$<TARGET_FILE:inference_gemms>")
