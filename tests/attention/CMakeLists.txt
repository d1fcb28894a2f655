if(TILECAST_RESOLVED_BACKEND STREQUAL "emulator")
  tilecast_add_library(attention_kernels SHARED CONFIG emulated.yaml
                       TARGETS gfx90a gfx942 gfx950 gfx1100 gfx1201 BACKEND emulator)
  add_executable(attention_c_test c_test.cpp)
  target_link_libraries(attention_c_test PRIVATE attention_kernels tilecast_gpu_runtime GTest::gmock GTest::gtest_main)
  target_compile_options(attention_c_test PRIVATE -O0)
  add_test(NAME attention.c COMMAND attention_c_test)
else()
  tilecast_add_library(attention_kernels SHARED CONFIG any_gpu.yaml TARGETS ${TILECAST_RESOLVED_TARGETS}
                       BACKEND ${TILECAST_RESOLVED_BACKEND})
endif()

# The example program on that library, since the build's config may have no attention.
add_executable(attention_fmha_fwd $<TARGET_OBJECTS:tile_example_fmha_fwd> ../kernel/other_library.cpp)
target_compile_definitions(attention_fmha_fwd PRIVATE OTHER_LIBRARY=attention_kernels_library)
target_link_libraries(attention_fmha_fwd PRIVATE tilecast_example_driver attention_kernels)

add_test(NAME attention COMMAND "${python_with_torch}" -m pytest -ra -p no:cacheprovider "${CMAKE_CURRENT_SOURCE_DIR}")
set_property(TEST attention PROPERTY ENVIRONMENT "TILECAST_INFERENCE_LIBRARY=$<TARGET_FILE:attention_kernels>"
             "TILECAST_FMHA_FWD=$<TARGET_FILE:attention_fmha_fwd>")
