cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES C CXX)

set(TILECAST_GIT_URL "" CACHE STRING "Fetch tilecast from here; empty: use the installed one")
set(TILECAST_GIT_TAG main CACHE STRING "The commit, tag or branch to fetch")
if(TILECAST_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(tilecast GIT_REPOSITORY "${TILECAST_GIT_URL}" GIT_TAG "${TILECAST_GIT_TAG}")
  FetchContent_MakeAvailable(tilecast)
else()
  find_package(tilecast 0.1 REQUIRED)
endif()

# For the GPU present, or for TILECAST_TARGETS. Static, unless BUILD_SHARED_LIBS is on.
tilecast_add_library(my_gemms CONFIG kernels.yaml)
tilecast_install_library(my_gemms)

# my_gemms::runtime is the HIP, CUDA or emulated runtime on which my_gemms runs.
add_library(device STATIC device.cpp)
target_link_libraries(device PRIVATE my_gemms::runtime)
get_target_property(backend my_gemms TILECAST_BACKEND)
if(backend STREQUAL "cuda")
  target_compile_definitions(device PRIVATE USE_CUDA)
endif()

add_executable(consumer_c multiply.c)
target_link_libraries(consumer_c PRIVATE my_gemms device)

add_executable(consumer_cpp each_instance.cpp)
target_compile_features(consumer_cpp PRIVATE cxx_std_17)
target_link_libraries(consumer_cpp PRIVATE my_gemms device)
