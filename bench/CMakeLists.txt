find_package(CLI11 REQUIRED)

add_library(tilecast_timing OBJECT csv.cpp features.cpp operands.cpp shapes.cpp timing.cpp workload.cpp)
target_link_libraries(tilecast_timing PUBLIC tilecast_support)

add_executable(tilecast_bench
  benchmark.cpp candidates.cpp host_cost.cpp main.cpp options.cpp our_b.cpp peer.cpp peer_plain.cpp peer_widened.cpp
  reference.cpp report.cpp request.cpp)
target_link_libraries(tilecast_bench PRIVATE tilecast_timing CLI11::CLI11)
# Optimising the parser would double its compile time, and it runs once.
set_source_files_properties(options.cpp PROPERTIES COMPILE_OPTIONS -O0)

if(TILECAST_RESOLVED_BACKEND STREQUAL "cuda")
  find_package(CUDAToolkit QUIET)
endif()
if(TILECAST_RESOLVED_BACKEND STREQUAL "cuda" AND TARGET CUDA::cublasLt)
  target_sources(tilecast_bench PRIVATE peer_cublaslt.cpp)
  set_source_files_properties(peer_cublaslt.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  target_link_libraries(tilecast_bench PRIVATE CUDA::cublasLt)
else()
  target_sources(tilecast_bench PRIVATE peer_none.cpp)
endif()

# The tools that fit the cost model. docs/performance.md shows their use.
add_executable(tilecast_sample_plans EXCLUDE_FROM_ALL calibrate/sample.cpp)
target_link_libraries(tilecast_sample_plans PRIVATE tilecast_timing)
add_executable(tilecast_fit_costs EXCLUDE_FROM_ALL calibrate/fit.cpp
               ../src/ops/gemm/select/cost.cpp ../src/ops/gemm/select/plan.cpp)
target_include_directories(tilecast_fit_costs PRIVATE ../src)
target_compile_definitions(tilecast_fit_costs PRIVATE TILECAST_BACKEND=${TILECAST_RESOLVED_BACKEND}_backend)
target_link_libraries(tilecast_fit_costs PRIVATE tilecast_gemm)

if(Python3_EXECUTABLE)
  add_subdirectory(selection)
endif()
