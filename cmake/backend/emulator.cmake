# The emulator back end: AMD kernels compiled for the CPU.

function(_tilecast_add_emulator_runtime)
  add_subdirectory("${_TILECAST_ROOT}/src/emulator" "${CMAKE_BINARY_DIR}/tilecast_emulator" EXCLUDE_FROM_ALL)
  add_library(tilecast_runtime_emulator INTERFACE)
  target_link_libraries(tilecast_runtime_emulator INTERFACE tilecast_emulator)
endfunction()

function(_tilecast_compile_for_emulator name)
  target_sources(${name} PRIVATE ${ARGN})
  # In every build type: unoptimised kernels are too slow to be of use.
  target_compile_options(${name} PRIVATE -O2)
endfunction()
