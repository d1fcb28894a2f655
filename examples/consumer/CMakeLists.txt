# A user's project: a C program with a static library, linked so that whatever is unreferenced is dropped.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES C CXX)

add_compile_options(-ffunction-sections -fdata-sections)
add_subdirectory("${TILECAST_SOURCE_DIR}" tilecast)
tilecast_add_library(my_gemms STATIC CONFIG kernels.yaml)

add_executable(consumer main.c)
target_link_libraries(consumer PRIVATE my_gemms)
target_link_options(consumer PRIVATE LINKER:--gc-sections)
