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

set(pytest -m pytest -ra -p no:cacheprovider "${CMAKE_CURRENT_SOURCE_DIR}")
set(libraries "TILECAST_INFERENCE_LIBRARY=$<TARGET_FILE:inference_gemms>" ${numpy_libraries})
add_test(NAME binding COMMAND "${python_with_torch}" ${pytest})
set_property(TEST binding PROPERTY ENVIRONMENT ${libraries})

set(TILECAST_OLDEST_TORCH_PYTHON "" CACHE FILEPATH "A Python with the oldest PyTorch that the package allows")
if(TILECAST_OLDEST_TORCH_PYTHON)
  # That Python is too old for transformers.
  add_test(NAME binding.oldest_torch COMMAND "${TILECAST_OLDEST_TORCH_PYTHON}" ${pytest}
           "--ignore=${CMAKE_CURRENT_SOURCE_DIR}/test_models.py")
  set_property(TEST binding.oldest_torch PROPERTY ENVIRONMENT ${libraries})
endif()
