find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_library(tilecast_example_driver OBJECT
  options.cpp
  report_json.cpp
  batch.cpp
  check.cpp
  driver.cpp
  inputs.cpp
  program.cpp
  ramp.cpp
  report.cpp
  timing.cpp
  workload.cpp)
target_link_libraries(tilecast_example_driver
  PUBLIC tilecast_support
  PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
# Optimising these would double their compile time, and they run once.
set_source_files_properties(options.cpp report_json.cpp PROPERTIES COMPILE_OPTIONS -O0)

function(add_example name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE tilecast_example_driver)
endfunction()

add_example(tile_example_gemm_basic gemm_basic.cpp)
add_example(tile_example_gemm_universal universal_gemm.cpp)
add_example(tile_example_gemm_weight_preshuffle gemm_weight_preshuffle.cpp)
add_example(tile_example_batched_gemm batched_gemm.cpp)
add_example(tile_example_flatmm_basic flatmm_basic.cpp)
add_example(tile_example_mixed_prec_flatmm mixed_prec_flatmm.cpp)
add_example(tile_example_mx_flatmm mx_flatmm.cpp)

add_subdirectory(fmha)
add_subdirectory(row_maximum)
