# Finds ROCm, and the HIP runtime that goes with a compiler.

# The places that may hold a ROCm, the likeliest first.
function(_tilecast_rocm_roots out)
  set(roots ${ROCM_PATH} $ENV{ROCM_PATH})
  find_program(_tilecast_rocm_sdk rocm-sdk NO_CACHE)
  if(NOT roots AND _tilecast_rocm_sdk)
    execute_process(COMMAND "${_tilecast_rocm_sdk}" path --root OUTPUT_VARIABLE roots
                    OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
    if(NOT roots) # pip's ROCm without rocm[devel], as PyTorch installs it
      cmake_path(REPLACE_FILENAME _tilecast_rocm_sdk amdclang++ OUTPUT_VARIABLE compiler)
      _tilecast_rocm_of_compiler(roots "${compiler}")
    endif()
  endif()
  set(${out} ${roots} /opt/rocm PARENT_SCOPE)
endfunction()

# The ROCm that holds `compiler`, or nothing. It may be a link, or a script that starts the real one.
function(_tilecast_rocm_of_compiler out compiler)
  if(NOT compiler MATCHES "/llvm/bin/[^/]+$")
    execute_process(COMMAND "${compiler}" --version OUTPUT_VARIABLE banner ERROR_QUIET)
    if(banner MATCHES "InstalledDir: ([^\n]+)")
      set(compiler "${CMAKE_MATCH_1}/clang++")
    endif()
  endif()
  set(root "")
  if(compiler MATCHES "^(.+)/llvm/bin/[^/]+$")
    string(REGEX REPLACE "/lib$" "" root "${CMAKE_MATCH_1}")
  endif()
  set(${out} "${root}" PARENT_SCOPE)
endfunction()

# Sets TILECAST_HIP_INCLUDE_DIR and TILECAST_HIP_LIBRARY, preferring the ROCm that holds `compiler`.
function(_tilecast_search_hip_runtime compiler)
  _tilecast_rocm_of_compiler(roots "${compiler}")
  _tilecast_rocm_roots(others)
  list(APPEND roots ${others})
  list(GET roots 0 first)
  set(names amdhip64)
  set(only "")
  if(first MATCHES "/_rocm_sdk_[^/]+$")
    # pip's ROCm has a runtime of its own, which its PyTorch loads too. A wheel holds no links, so the
    # library may have only its versioned name.
    set(roots "${first}")
    set(only NO_DEFAULT_PATH)
    file(GLOB versioned RELATIVE "${first}/lib" "${first}/lib/libamdhip64.so.*")
    list(APPEND names ${versioned})
  endif()
  find_path(TILECAST_HIP_INCLUDE_DIR hip/hip_runtime_api.h HINTS ${roots} PATH_SUFFIXES include ${only})
  find_library(TILECAST_HIP_LIBRARY NAMES ${names} HINTS ${roots} PATH_SUFFIXES lib lib64 ${only})
  mark_as_advanced(TILECAST_HIP_INCLUDE_DIR TILECAST_HIP_LIBRARY)
endfunction()

# Stops with the message that follows. The next configuration searches afresh, to find what the user installs.
function(_tilecast_refuse_hip_runtime)
  foreach(found TILECAST_HIP_INCLUDE_DIR TILECAST_HIP_LIBRARY _TILECAST_FOUND_CLANG)
    unset(${found} CACHE)
  endforeach()
  message(FATAL_ERROR "tilecast: " ${ARGN})
endfunction()

function(_tilecast_check_hip_version)
  file(READ "${_TILECAST_ROOT}/src/runtime/hip/modules.hpp" source)
  string(REGEX MATCH "oldest_major = ([0-9]+), oldest_minor = ([0-9]+)" oldest "${source}")
  set(oldest "${CMAKE_MATCH_1}.${CMAKE_MATCH_2}")

  set(version "of unknown version")
  if(EXISTS "${TILECAST_HIP_INCLUDE_DIR}/hip/hip_version.h")
    file(READ "${TILECAST_HIP_INCLUDE_DIR}/hip/hip_version.h" header)
    if(header MATCHES "#define HIP_VERSION_MAJOR +([0-9]+).*#define HIP_VERSION_MINOR +([0-9]+)")
      set(version "${CMAKE_MATCH_1}.${CMAKE_MATCH_2}")
    endif()
  endif()
  _tilecast_default_from_environment(TILECAST_ALLOW_OLD_HIP TILECAST_ALLOW_OLD_HIP)
  if(version VERSION_LESS oldest AND NOT TILECAST_ALLOW_OLD_HIP)
    _tilecast_refuse_hip_runtime(
      "AMD targets need HIP ${oldest} or later, but ${TILECAST_HIP_INCLUDE_DIR} has HIP ${version}. Install a "
      "newer ROCm and set ROCM_PATH to it, or ask for the CPU with -DTILECAST_BACKEND=emulator. To compile "
      "kernels that will not run with this HIP, set TILECAST_ALLOW_OLD_HIP=ON.")
  endif()
endfunction()

# The flag that lets what links the runtime find it once installed, when CMake has dropped its own RUNPATH.
function(_tilecast_hip_runpath out)
  cmake_path(GET TILECAST_HIP_LIBRARY PARENT_PATH folder)
  set(${out} "" PARENT_SCOPE)
  if(NOT folder IN_LIST CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES AND NOT CMAKE_SKIP_RPATH
     AND NOT CMAKE_SKIP_INSTALL_RPATH)
    # Without the slash, the linker would merge this entry with CMake's. -Wl would split a path at its commas.
    set(${out} "SHELL:-Xlinker -rpath -Xlinker \"${folder}/\"" PARENT_SCOPE)
  endif()
endfunction()

function(_tilecast_add_hip_runtime)
  _tilecast_find_hip_compiler(compiler)
  _tilecast_search_hip_runtime("${compiler}")
  if(NOT TILECAST_HIP_INCLUDE_DIR OR NOT TILECAST_HIP_LIBRARY)
    _tilecast_refuse_hip_runtime(
      "AMD targets need the HIP runtime (hip/hip_runtime_api.h and libamdhip64), and none was found for "
      "${compiler}. With ROCm from pip, install rocm[devel]. Otherwise set ROCM_PATH, or install "
      "libamdhip64-dev.")
  endif()
  _tilecast_check_hip_version()
  message(STATUS "tilecast: HIP compiler ${compiler}, runtime ${TILECAST_HIP_LIBRARY}")

  _tilecast_hip_runpath(runpath)
  add_library(tilecast_runtime_hip INTERFACE)
  target_compile_definitions(tilecast_runtime_hip INTERFACE __HIP_PLATFORM_AMD__)
  target_include_directories(tilecast_runtime_hip SYSTEM INTERFACE "${TILECAST_HIP_INCLUDE_DIR}")
  target_link_libraries(tilecast_runtime_hip INTERFACE "${TILECAST_HIP_LIBRARY}")
  # An option, to stand before CMake's entry. After it, installing would leave an empty one: the working folder.
  target_link_options(tilecast_runtime_hip INTERFACE ${runpath})
endfunction()
