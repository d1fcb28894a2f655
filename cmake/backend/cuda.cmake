# The cuda back end: nvcc for the kernels, and the static CUDA runtime.

# Gives a false value if there is none.
function(_tilecast_search_nvcc out)
  find_program(_TILECAST_FOUND_NVCC nvcc
    HINTS ${CUDAToolkit_ROOT} ENV CUDAToolkit_ROOT ENV CUDA_PATH ENV CUDA_HOME
    PATHS /usr/local/cuda /opt/cuda
    PATH_SUFFIXES bin)
  mark_as_advanced(_TILECAST_FOUND_NVCC)
  set(${out} "${_TILECAST_FOUND_NVCC}" PARENT_SCOPE)
endfunction()

function(_tilecast_find_cuda_compiler out)
  _tilecast_named_compiler(compiler CUDA CUDACXX)
  if(NOT compiler)
    _tilecast_search_nvcc(compiler)
  endif()
  if(NOT compiler)
    message(FATAL_ERROR "tilecast: NVIDIA targets need nvcc, which was not found. Put it on PATH, or set "
                        "CUDAToolkit_ROOT or CMAKE_CUDA_COMPILER.")
  endif()
  set(${out} "${compiler}" PARENT_SCOPE)
endfunction()

function(_tilecast_find_cuda_root out)
  _tilecast_find_cuda_compiler(compiler)
  # nvcc knows best: the program on PATH may be a link or a script outside the toolkit.
  execute_process(COMMAND "${compiler}" --dryrun -x cu -E /dev/null OUTPUT_QUIET ERROR_VARIABLE steps)
  if(steps MATCHES "#\\$ TOP=([^\n]+)")
    file(REAL_PATH "${CMAKE_MATCH_1}" root)
  else()
    cmake_path(GET compiler PARENT_PATH root)
    cmake_path(GET root PARENT_PATH root)
  endif()
  set(${out} "${root}" PARENT_SCOPE)
endfunction()

function(_tilecast_add_cuda_runtime)
  _tilecast_check_folder_for_nvcc()
  _tilecast_find_cuda_compiler(compiler)
  execute_process(COMMAND "${compiler}" --version OUTPUT_VARIABLE banner ERROR_QUIET)
  if(NOT banner MATCHES "Cuda compilation tools, release ([0-9.]+)" OR CMAKE_MATCH_1 VERSION_LESS 12)
    message(FATAL_ERROR "tilecast: the CUDA compiler must be nvcc 12 or later, and ${compiler} is not.")
  endif()

  # Not FindCUDAToolkit, which refuses a toolkit from NVIDIA's Python packages for lack of libcudart.so.
  _tilecast_find_cuda_root(root)
  find_path(TILECAST_CUDA_INCLUDE_DIR cuda_runtime_api.h HINTS "${root}" PATH_SUFFIXES include)
  find_library(TILECAST_CUDA_LIBRARY cudart_static HINTS "${root}" PATH_SUFFIXES lib64 lib)
  mark_as_advanced(TILECAST_CUDA_INCLUDE_DIR TILECAST_CUDA_LIBRARY)
  if(NOT TILECAST_CUDA_INCLUDE_DIR OR NOT TILECAST_CUDA_LIBRARY)
    message(FATAL_ERROR "tilecast: NVIDIA targets need the CUDA runtime (cuda_runtime_api.h and "
                        "libcudart_static.a), which was not found in ${root}.")
  endif()
  message(STATUS "tilecast: CUDA compiler ${compiler}, runtime ${TILECAST_CUDA_LIBRARY}")

  add_library(tilecast_runtime_cuda INTERFACE)
  target_include_directories(tilecast_runtime_cuda SYSTEM INTERFACE "${TILECAST_CUDA_INCLUDE_DIR}")
  target_link_libraries(tilecast_runtime_cuda INTERFACE "${TILECAST_CUDA_LIBRARY}" ${CMAKE_DL_LIBS} pthread rt)
endfunction()

# The command that compiles for the targets that follow `out`, less its files.
function(_tilecast_cuda_command out)
  _tilecast_find_cuda_compiler(compiler)
  _tilecast_user_settings(CUDA launcher user_flags)
  set(flags -x cu -O3 -std=c++20 -Xcompiler=-fPIC,-fvisibility=hidden)

  foreach(target IN LISTS ARGN)
    string(REPLACE sm_ compute_ virtual ${target})
    set(codes ${target})
    if(target STREQUAL "sm_80")
      # Hopper gets machine code too, and the driver compiles the PTX for later chips.
      list(APPEND codes sm_90 ${virtual})
    endif()
    list(TRANSFORM codes PREPEND --generate-code=arch=${virtual},code=)
    list(APPEND flags ${codes})
  endforeach()

  _tilecast_default_from_environment(CMAKE_CUDA_HOST_COMPILER CUDAHOSTCXX)
  if(CMAKE_CUDA_HOST_COMPILER)
    list(APPEND flags "-ccbin=${CMAKE_CUDA_HOST_COMPILER}")
  endif()
  list(APPEND flags -Xptxas=--warn-on-spills)
  set(on_slow_code warn)
  if(_TILECAST_OWN_BUILD)
    list(APPEND flags -Xptxas=--warn-on-local-memory-usage)
    if(CMAKE_COMPILE_WARNING_AS_ERROR)
      set(on_slow_code fail)
    endif()
  endif()
  _tilecast_slow_code_reporter(reporter ${on_slow_code})
  set(${out} ${reporter} ${launcher} "${compiler}" ${flags} ${user_flags} PARENT_SCOPE)
endfunction()
