# The library's own host code over dispatch tables of sm_90a, with no kernel and no GPU behind it.
set(tables "")
file(GLOB_RECURSE generator CONFIGURE_DEPENDS ../../codegen/tilecast/*.py ../../templates/*.j2)
foreach(config sweep.yaml ../../configs/default.yaml)
  cmake_path(ABSOLUTE_PATH config NORMALIZE)
  cmake_path(GET config STEM stem)
  set(table "${CMAKE_CURRENT_BINARY_DIR}/${stem}_gemms_table.cpp")
  add_custom_command(
    OUTPUT "${table}" "${CMAKE_CURRENT_BINARY_DIR}/${stem}_gemms.h"
    COMMAND "${Python3_EXECUTABLE}" "${CMAKE_CURRENT_SOURCE_DIR}/table_without_kernels.py" "${config}"
            ${stem}_gemms "${CMAKE_CURRENT_BINARY_DIR}" --target=sm_90a
    DEPENDS table_without_kernels.py "${config}" ${generator}
    VERBATIM)
  list(APPEND tables "${table}")
endforeach()
set_source_files_properties(${tables} PROPERTIES COMPILE_OPTIONS -O0)

set(host tilecast_host_${TILECAST_RESOLVED_BACKEND})
add_library(tilecast_dry_run STATIC EXCLUDE_FROM_ALL dry_gpu.cpp problems.cpp ${tables}
            "$<FILTER:$<TARGET_OBJECTS:${host}>,EXCLUDE,/runtime/(hip|cuda)/[^/]+$>")
add_dependencies(tilecast_dry_run ${host})
target_compile_definitions(tilecast_dry_run PUBLIC TILECAST_BACKEND=${TILECAST_RESOLVED_BACKEND}_backend)
target_include_directories(tilecast_dry_run PUBLIC ../.. ../../include ../../src "${CMAKE_CURRENT_BINARY_DIR}")
find_package(Threads REQUIRED)
target_link_libraries(tilecast_dry_run PUBLIC Threads::Threads)

add_executable(tilecast_bench_selection EXCLUDE_FROM_ALL main.cpp)
target_link_libraries(tilecast_bench_selection PRIVATE tilecast_dry_run)
