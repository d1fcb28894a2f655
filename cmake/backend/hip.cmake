# The hip back end: clang for the kernels, and the HIP runtime.
include("${CMAKE_CURRENT_LIST_DIR}/hip_flags.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/hip_runtime.cmake")

set(_TILECAST_OLDEST_CLANG 19 CACHE INTERNAL "That of ROCm 6.4")

# Why `program` cannot compile kernels, or nothing if it can.
function(_tilecast_clang_fault out program)
  set(${out} "" PARENT_SCOPE)
  execute_process(COMMAND "${program}" --version OUTPUT_VARIABLE banner ERROR_QUIET)
  if(NOT banner MATCHES "clang version ([0-9]+)" OR CMAKE_MATCH_1 LESS _TILECAST_OLDEST_CLANG)
    set(${out} "must be clang ${_TILECAST_OLDEST_CLANG} or later" PARENT_SCOPE)
    return()
  endif()
  # Distributions package these apart from clang.
  foreach(tool clang-offload-bundler lld)
    execute_process(COMMAND "${program}" -print-prog-name=${tool} OUTPUT_VARIABLE path
                    OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
    if(path STREQUAL tool)
      set(${out} "lacks its ${tool}" PARENT_SCOPE)
    endif()
  endforeach()
endfunction()

# ROCm's clang, else the newest on the search path. Gives nothing if none will do.
function(_tilecast_search_clang out)
  _tilecast_rocm_roots(roots)
  set(names "")
  foreach(root IN LISTS roots)
    list(APPEND names "${root}/llvm/bin/clang++" "${root}/lib/llvm/bin/clang++")
  endforeach()
  list(APPEND names amdclang++)
  foreach(version RANGE 30 ${_TILECAST_OLDEST_CLANG} -1)
    list(APPEND names clang++-${version})
  endforeach()
  set(${out} "" PARENT_SCOPE)
  foreach(name IN LISTS names ITEMS clang++)
    unset(_tilecast_clang)
    find_program(_tilecast_clang NAMES "${name}" NO_CACHE)
    if(_tilecast_clang)
      _tilecast_clang_fault(fault "${_tilecast_clang}")
      if(NOT fault)
        set(${out} "${_tilecast_clang}" PARENT_SCOPE)
        return()
      endif()
    endif()
  endforeach()
endfunction()

function(_tilecast_find_hip_compiler out)
  _tilecast_named_compiler(compiler HIP HIPCXX)
  if(compiler)
    _tilecast_clang_fault(fault "${compiler}")
    if(fault)
      message(FATAL_ERROR "tilecast: the HIP compiler, ${compiler}, ${fault}.")
    endif()
  elseif(EXISTS "${_TILECAST_FOUND_CLANG}")
    set(compiler "${_TILECAST_FOUND_CLANG}")
  else()
    _tilecast_search_clang(compiler)
    if(NOT compiler)
      message(FATAL_ERROR "tilecast: AMD targets need ROCm or clang ${_TILECAST_OLDEST_CLANG} or later with "
                          "its lld and clang-offload-bundler, and neither was found. The clang of a ROCm "
                          "before 6.4 is too old. Set ROCM_PATH or CMAKE_HIP_COMPILER, or ask for the CPU "
                          "with -DTILECAST_BACKEND=emulator.")
    endif()
    set(_TILECAST_FOUND_CLANG "${compiler}" CACHE INTERNAL "Kept, so that a build does not depend on PATH")
  endif()
  set(${out} "${compiler}" PARENT_SCOPE)
endfunction()

# With -###, clang checks its arguments and runs nothing.
function(_tilecast_check_hip_target compiler target)
  execute_process(COMMAND "${compiler}" -x hip -nogpuinc -nogpulib --offload-arch=${target} -fsyntax-only
                          "-###" /dev/null
                  OUTPUT_QUIET ERROR_VARIABLE complaint)
  if(complaint MATCHES "invalid target ID|unsupported HIP gpu architecture")
    message(FATAL_ERROR "tilecast: the HIP compiler, ${compiler}, does not know ${target}. Set "
                        "CMAKE_HIP_COMPILER to a newer clang, or leave that target out.")
  endif()
endfunction()

# LLVM 19 puts a branch before each write to LDS that only some lanes make, and no source can prevent that.
function(_tilecast_warn_of_llvm_19 compiler)
  get_property(has_asked GLOBAL PROPERTY _TILECAST_ASKED_FOR_LLVM_19)
  if(has_asked)
    return()
  endif()
  set_property(GLOBAL PROPERTY _TILECAST_ASKED_FOR_LLVM_19 TRUE)
  execute_process(COMMAND "${compiler}" --version OUTPUT_VARIABLE banner ERROR_QUIET)
  if(banner MATCHES "clang version 19\\.")
    message(WARNING "tilecast: with clang 19, which ROCm 6.4 has, the K loops for transposed 8-bit operands have "
                    "up to 20% more instructions. ROCm 7 and clang 20 or later are free of that.")
  endif()
endfunction()

# The command that compiles for the targets that follow `out`, less its files.
function(_tilecast_hip_command out)
  _tilecast_find_hip_compiler(compiler)
  foreach(target IN LISTS ARGN)
    _tilecast_check_hip_target("${compiler}" ${target})
  endforeach()
  _tilecast_warn_of_llvm_19("${compiler}")
  _tilecast_user_settings(HIP launcher user_flags)
  list(TRANSFORM ARGN PREPEND --offload-arch= OUTPUT_VARIABLE architectures)
  _tilecast_hip_flags(flags "${compiler}")
  list(APPEND flags -fPIC -fvisibility=hidden)
  # A kernel's stack frame is its scratch memory.
  list(APPEND flags -Xarch_device -Wframe-larger-than=0 -Wno-error=frame-larger-than)
  if(_TILECAST_OWN_BUILD)
    list(APPEND flags -Wall -Wextra)
  endif()
  _tilecast_slow_code_reporter(reporter warn)
  set(${out} ${reporter} ${launcher} "${compiler}" ${flags} ${architectures} ${user_flags} PARENT_SCOPE)
endfunction()
