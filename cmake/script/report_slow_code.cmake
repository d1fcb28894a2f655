# cmake -P report_slow_code.cmake -- <warn | fail> <compiler's command, which ends with its source>
#
# Runs a GPU compiler, and says in plain words if it made slow code. ptxas reports serialised wgmma as mere
# information, and clang reports a spill as the size of a stack frame.
cmake_minimum_required(VERSION 3.22...3.31)

set(command "")
math(EXPR last "${CMAKE_ARGC} - 1")
foreach(index RANGE 5 ${last})
  string(REPLACE ";" "\;" word "${CMAKE_ARGV${index}}")
  list(APPEND command "${word}")
endforeach()

execute_process(COMMAND ${command} RESULT_VARIABLE status OUTPUT_VARIABLE report ERROR_VARIABLE report)
if(NOT report STREQUAL "")
  string(STRIP "${report}" report)
  message(NOTICE "${report}")
endif()
if(NOT status EQUAL 0)
  message(FATAL_ERROR "The GPU compiler failed.")
endif()

set(known_good "nvcc 12.8 or 13.0")
if(report MATCHES "stack frame size \\(([0-9]+)\\) exceeds limit")
  set(fault "uses ${CMAKE_MATCH_1} bytes of scratch memory a lane")
  set(known_good "ROCm 7.2 or clang 22")
elseif(report MATCHES "Registers are spilled")
  set(fault "spills registers")
elseif(report MATCHES "wgmma[.a-z_]* instructions are serialized")
  set(fault "has its wgmma serialised")
elseif(report MATCHES "Potential Performance Loss")
  set(fault "lost an optimisation")
elseif(report MATCHES "Local memory used") # as a spill does too
  set(fault "uses local memory")
else()
  return()
endif()

cmake_path(GET CMAKE_ARGV${last} STEM LAST_ONLY name)
if(CMAKE_ARGV4 STREQUAL "fail")
  message(FATAL_ERROR "${name} ${fault}, and CMAKE_COMPILE_WARNING_AS_ERROR is on.")
endif()
message(NOTICE "tilecast: warning: ${name} ${fault}, so it is correct but slow. A smaller tile or more warps may "
               "cure that. If the compiler is the cause, use ${known_good}.")
