find_package(CLI11 REQUIRED)

add_executable(tilecast_bench
  benchmark.cpp
  candidates.cpp
  csv.cpp
  host_cost.cpp
  main.cpp
  operands.cpp
  options.cpp
  report.cpp
  shapes.cpp
  timing.cpp)
target_link_libraries(tilecast_bench PRIVATE tilecast_support CLI11::CLI11)
# Optimising the parser would double its compile time, and it runs once.
set_source_files_properties(options.cpp PROPERTIES COMPILE_OPTIONS -O0)

if(TILECAST_RESOLVED_BACKEND STREQUAL "cuda")
  find_package(CUDAToolkit QUIET)
endif()
if(TILECAST_RESOLVED_BACKEND STREQUAL "cuda" AND TARGET CUDA::cublasLt)
  target_sources(tilecast_bench PRIVATE peer_cublaslt.cpp)
  target_link_libraries(tilecast_bench PRIVATE CUDA::cublasLt)
else()
  target_sources(tilecast_bench PRIVATE peer_none.cpp)
endif()
