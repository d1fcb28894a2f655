# cmake -DTILECAST_BACKEND=... -DTILECAST_TARGETS=... -P resolve_toolchain.cmake
#
# Prints the back end, the targets and the GPU compiler that a build would take, a line each. `tilecast.build`
# needs them to look in its cache, and configuring a project would take too long for that.
cmake_minimum_required(VERSION 3.22...3.31)
include("${CMAKE_CURRENT_LIST_DIR}/../tilecast.cmake")

_tilecast_resolve(tilecast backend targets)
set(compiler "")
if(NOT backend STREQUAL "emulator")
  cmake_language(CALL _tilecast_find_${backend}_compiler compiler)
endif()
foreach(answer backend targets compiler)
  message(STATUS "${answer}=${${answer}}")
endforeach()
