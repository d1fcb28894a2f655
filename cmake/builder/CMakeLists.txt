# The project of `tilecast.build`. All the libraries of one toolchain take turns in one build folder, and so
# share the objects of the host code.
cmake_minimum_required(VERSION 3.22...3.31)
project(tilecast_builder LANGUAGES CXX)

include(../tilecast.cmake)
tilecast_add_library(${NAME} SHARED GENERATED "${CMAKE_BINARY_DIR}/generated/${NAME}")

function(join_by_folder target)
  get_target_property(sources ${target} SOURCES)
  get_target_property(home ${target} SOURCE_DIR)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY "${home}")
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_property(SOURCE "${source}" TARGET_DIRECTORY ${target} PROPERTY UNITY_GROUP ${group})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endfunction()

# On the emulator, host code is most of a first build, and the standard headers are most of each source.
# A GPU's host has the cores to compile them side by side. Sources that are joined miss in ccache from one
# build folder to the next, so users' own projects keep them apart.
if(TARGET tilecast_emulator)
  join_by_folder(tilecast_host_emulator)
  join_by_folder(tilecast_emulator)
endif()
