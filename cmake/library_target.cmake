# What tilecast_add_library and tilecast_add_kernel share.

# Reads the caller's arg_* variables.
function(_tilecast_check_shared_arguments call)
  if(arg_KEYWORDS_MISSING_VALUES)
    list(GET arg_KEYWORDS_MISSING_VALUES 0 first)
    message(FATAL_ERROR "${call}: ${first} needs a value.")
  elseif(arg_STATIC AND arg_SHARED)
    message(FATAL_ERROR "${call}: give STATIC or SHARED, not both.")
  endif()
endfunction()

function(_tilecast_check_project call)
  if(NOT CMAKE_CXX_COMPILE_OBJECT)
    message(FATAL_ERROR "${call}: the library is C++ inside, so the project must enable it: "
                        "project(${PROJECT_NAME} C CXX).")
  endif()
  _tilecast_check_folder("${call}" "build folder" "${CMAKE_BINARY_DIR}")
  _tilecast_check_folder("${call}" "build folder" "${CMAKE_CURRENT_BINARY_DIR}")
endfunction()

# Defines a library of the host sources that follow `targets`. Reads the caller's arg_STATIC and arg_SHARED.
function(_tilecast_define_library name backend targets)
  list(JOIN targets ", " target_names)
  if(backend STREQUAL "emulator")
    message(STATUS "${name}: ${target_names}, emulated on the CPU")
  else()
    message(STATUS "${name}: ${target_names}, with ${backend}")
  endif()

  set(type "")
  if(arg_STATIC)
    set(type STATIC)
  elseif(arg_SHARED)
    set(type SHARED)
  endif()
  add_library(${name} ${type} ${ARGN})
  _tilecast_set_up_host_target(${name} ${backend})
  target_include_directories(${name} INTERFACE "$<BUILD_INTERFACE:${_TILECAST_ROOT}/include>")
  set_target_properties(${name} PROPERTIES TILECAST_BACKEND ${backend} TILECAST_TARGETS "${targets}")
  add_library(${name}::runtime ALIAS tilecast_runtime_${backend})

  get_target_property(type ${name} TYPE)
  if(type STREQUAL "STATIC_LIBRARY")
    _tilecast_complete_archive(${name} ${backend})
  endif()
endfunction()

# An installed archive has none of tilecast's targets beside it, so it names the runtime's files itself.
function(_tilecast_complete_archive name backend)
  if(backend STREQUAL "emulator")
    target_sources(${name} PRIVATE $<TARGET_OBJECTS:tilecast_emulator>)
    get_target_property(libraries tilecast_emulator _TILECAST_SYSTEM_LIBRARIES)
  else()
    get_target_property(libraries tilecast_runtime_${backend} INTERFACE_LINK_LIBRARIES)
    get_property(options TARGET tilecast_runtime_${backend} PROPERTY INTERFACE_LINK_OPTIONS)
    foreach(option IN LISTS options)
      target_link_options(${name} INTERFACE "$<INSTALL_INTERFACE:${option}>")
    endforeach()
  endif()
  foreach(library IN LISTS libraries)
    target_link_libraries(${name} INTERFACE "$<INSTALL_INTERFACE:${library}>")
  endforeach()
endfunction()

# Defines tilecast_runtime_<backend>, once.
function(_tilecast_add_runtime backend)
  if(NOT TARGET tilecast_runtime_${backend})
    cmake_language(CALL _tilecast_add_${backend}_runtime)
  endif()
endfunction()

# Defines, once, an object library of the sources that follow and of the back end's layer over its runtime.
function(_tilecast_add_host_objects name backend)
  if(TARGET ${name})
    return()
  endif()

  # The emulator stands in for the HIP runtime.
  string(REPLACE emulator hip runtime ${backend})
  file(GLOB layer CONFIGURE_DEPENDS "${_TILECAST_ROOT}/src/runtime/${runtime}/*.cpp")
  add_library(${name} OBJECT EXCLUDE_FROM_ALL ${ARGN} ${layer})
  _tilecast_set_up_host_target(${name} ${backend})
  # First, since the user's project may have a common/ or a runtime/ among its own include folders.
  target_include_directories(${name} BEFORE PRIVATE "${_TILECAST_ROOT}/src")
endfunction()

function(_tilecast_set_up_host_target name backend)
  target_compile_features(${name} PRIVATE cxx_std_20)
  target_compile_definitions(${name} PRIVATE TILECAST_BACKEND=${backend}_backend)
  target_include_directories(${name} PRIVATE "${_TILECAST_ROOT}/include")
  target_link_libraries(${name} PRIVATE $<BUILD_INTERFACE:tilecast_runtime_${backend}>)
  set_target_properties(${name} PROPERTIES
    CXX_SCAN_FOR_MODULES OFF
    CXX_VISIBILITY_PRESET hidden
    POSITION_INDEPENDENT_CODE ON
    UNITY_BUILD OFF # each instance chooses its target with a macro
    VISIBILITY_INLINES_HIDDEN ON)
endfunction()
