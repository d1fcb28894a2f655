# tilecast_add_library(<name> [STATIC | SHARED]
#                      CONFIG <file>... [DTYPES <dtype>...] [LAYOUTS <layout>...] | GENERATED <folder>
#                      [TARGETS <target>...] [BACKEND auto | hip | cuda | emulator])
function(tilecast_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "STATIC;SHARED" "BACKEND;GENERATED" "CONFIG;TARGETS;DTYPES;LAYOUTS")
  set(call "tilecast_add_library(${name})")
  _tilecast_check_arguments("${call}")
  _tilecast_check_folder("${call}" "build folder" "${CMAKE_BINARY_DIR}")
  _tilecast_check_folder("${call}" "build folder" "${CMAKE_CURRENT_BINARY_DIR}")

  if(arg_GENERATED)
    cmake_path(ABSOLUTE_PATH arg_GENERATED NORMALIZE OUTPUT_VARIABLE folder)
    _tilecast_check_folder("${call}" "generated folder" "${folder}")
    _tilecast_read_generated("${call}" "${name}" "${folder}")
    _tilecast_resolve("${call}" backend targets BACKEND ${arg_BACKEND} TARGETS ${arg_TARGETS}
                      GENERATED_FOR ${TILECAST_GENERATED_TARGETS})
    _tilecast_add_host_code(${backend})
  else()
    set(folder "${CMAKE_CURRENT_BINARY_DIR}/${name}.tilecast/generated")
    _tilecast_config_paths("${call}" configs)
    _tilecast_resolve("${call}" backend targets BACKEND ${arg_BACKEND} TARGETS ${arg_TARGETS})
    _tilecast_add_host_code(${backend})
    _tilecast_generate("${call}" "${name}" "${folder}" CONFIG ${configs} TARGETS ${targets}
                       DTYPES ${arg_DTYPES} LAYOUTS ${arg_LAYOUTS})
    _tilecast_read_generated("${call}" "${name}" "${folder}")
  endif()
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
  add_library(${name} ${type} "${folder}/${TILECAST_GENERATED_TABLE}"
              $<TARGET_OBJECTS:tilecast_host_${backend}>)
  _tilecast_set_up_host_target(${name} ${backend})
  target_include_directories(${name} INTERFACE "$<BUILD_INTERFACE:${_TILECAST_ROOT}/include>"
                                               "$<BUILD_INTERFACE:${folder}>")
  set_target_properties(${name} PROPERTIES TILECAST_BACKEND ${backend} TILECAST_TARGETS "${targets}"
                                           _TILECAST_HEADER "${folder}/${name}.h")
  add_library(${name}::runtime ALIAS tilecast_runtime_${backend})

  foreach(target IN LISTS TILECAST_GENERATED_TARGETS)
    list(TRANSFORM TILECAST_GENERATED_SOURCES_${target} PREPEND "${folder}/" OUTPUT_VARIABLE sources)
    _tilecast_compile(${name} ${backend} TARGETS ${target} SOURCES ${sources})
  endforeach()

  get_target_property(type ${name} TYPE)
  if(type STREQUAL "STATIC_LIBRARY")
    _tilecast_complete_archive(${name} ${backend})
  elseif(NOT backend STREQUAL "emulator")
    # Visibility flags do not reach the standard library's templates or the symbols that GPU compilers add.
    # An emulated library exports the emulator too, which it shares with the program.
    set(exports "${_TILECAST_ROOT}/cmake/exports.map")
    # Not LINKER:, which splits a path at its commas.
    target_link_options(${name} PRIVATE "SHELL:-Xlinker \"--version-script=${exports}\"")
    set_property(TARGET ${name} APPEND PROPERTY LINK_DEPENDS "${exports}")
  endif()
endfunction()

# An installed archive has none of tilecast's targets beside it, so it names the runtime's files itself.
function(_tilecast_complete_archive name backend)
  if(backend STREQUAL "emulator")
    target_sources(${name} PRIVATE $<TARGET_OBJECTS:tilecast_emulator>)
    get_target_property(libraries tilecast_emulator _TILECAST_SYSTEM_LIBRARIES)
  else()
    get_target_property(libraries tilecast_runtime_${backend} INTERFACE_LINK_LIBRARIES)
  endif()
  foreach(library IN LISTS libraries)
    target_link_libraries(${name} INTERFACE "$<INSTALL_INTERFACE:${library}>")
  endforeach()
endfunction()

# Reads the caller's name and arg_* variables.
function(_tilecast_check_arguments call)
  # An unknown keyword after a list would pass for one of its values.
  set(unknown ${arg_CONFIG} ${arg_TARGETS} ${arg_DTYPES} ${arg_LAYOUTS})
  list(FILTER unknown INCLUDE REGEX "^[A-Z_]+$")
  list(FILTER unknown EXCLUDE REGEX "^[RC][RC][RC]$")
  list(APPEND unknown ${arg_UNPARSED_ARGUMENTS})

  if(NOT name MATCHES "^[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*$")
    message(FATAL_ERROR "${call}: the name becomes part of C identifiers, so it must start with a letter, "
                        "and have only letters, digits and single underscores between them.")
  elseif(NOT "${unknown}" STREQUAL "")
    list(GET unknown 0 first)
    message(FATAL_ERROR "${call}: unknown argument ${first}. It takes CONFIG, GENERATED, TARGETS, BACKEND, "
                        "DTYPES, LAYOUTS, STATIC and SHARED.")
  elseif(arg_KEYWORDS_MISSING_VALUES)
    list(GET arg_KEYWORDS_MISSING_VALUES 0 first)
    message(FATAL_ERROR "${call}: ${first} needs a value.")
  elseif(arg_STATIC AND arg_SHARED)
    message(FATAL_ERROR "${call}: give STATIC or SHARED, not both.")
  elseif(NOT arg_CONFIG AND NOT arg_GENERATED)
    message(FATAL_ERROR "${call}: name the kernels with CONFIG <file>... or GENERATED <folder>.")
  elseif(arg_GENERATED AND (arg_CONFIG OR arg_DTYPES OR arg_LAYOUTS))
    message(FATAL_ERROR "${call}: GENERATED builds a folder as it is, so it takes no CONFIG, DTYPES or "
                        "LAYOUTS.")
  elseif(NOT CMAKE_CXX_COMPILE_OBJECT)
    message(FATAL_ERROR "${call}: the library is C++ inside, so the project must enable it: "
                        "project(${PROJECT_NAME} C CXX).")
  endif()
endfunction()

# Defines tilecast_runtime_<backend> and tilecast_host_<backend>, which all of a back end's libraries share.
function(_tilecast_add_host_code backend)
  if(TARGET tilecast_host_${backend})
    return()
  endif()
  cmake_language(CALL _tilecast_add_${backend}_runtime)

  # The emulator stands in for the HIP runtime.
  string(REPLACE emulator hip runtime ${backend})
  file(GLOB sources CONFIGURE_DEPENDS "${_TILECAST_ROOT}/src/dispatch/*.cpp"
       "${_TILECAST_ROOT}/src/${runtime}/*.cpp")
  add_library(tilecast_host_${backend} OBJECT EXCLUDE_FROM_ALL ${sources})
  _tilecast_set_up_host_target(tilecast_host_${backend} ${backend})
  target_include_directories(tilecast_host_${backend} PRIVATE "${_TILECAST_ROOT}/src")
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
