# tilecast_add_library(<name> [STATIC | SHARED]
#                      CONFIG <file>... [DTYPES <dtype>...] [LAYOUTS <layout>...] [TUNING <file>]
#                      | GENERATED <folder>
#                      [TARGETS <target>...] [BACKEND auto | hip | cuda | emulator])
function(tilecast_add_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "STATIC;SHARED" "BACKEND;GENERATED;TUNING"
                        "CONFIG;TARGETS;DTYPES;LAYOUTS")
  set(call "tilecast_add_library(${name})")
  _tilecast_check_arguments("${call}")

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
                       DTYPES ${arg_DTYPES} LAYOUTS ${arg_LAYOUTS} TUNING "${arg_TUNING}")
    _tilecast_read_generated("${call}" "${name}" "${folder}")
  endif()

  _tilecast_define_library(${name} ${backend} "${targets}" "${folder}/${TILECAST_GENERATED_TABLE}"
                           $<TARGET_OBJECTS:tilecast_host_${backend}>)
  target_include_directories(${name} INTERFACE "$<BUILD_INTERFACE:${folder}>")
  set_target_properties(${name} PROPERTIES _TILECAST_HEADER "${folder}/${name}.h")

  foreach(target IN LISTS TILECAST_GENERATED_TARGETS)
    list(TRANSFORM TILECAST_GENERATED_SOURCES_${target} PREPEND "${folder}/" OUTPUT_VARIABLE sources)
    _tilecast_compile(${name} ${backend} TARGETS ${target} SOURCES ${sources})
  endforeach()

  get_target_property(type ${name} TYPE)
  if(NOT type STREQUAL "STATIC_LIBRARY" AND NOT backend STREQUAL "emulator")
    # Visibility flags do not reach the standard library's templates or the symbols that GPU compilers add.
    # An emulated library exports the emulator too, which it shares with the program.
    set(exports "${_TILECAST_ROOT}/cmake/exports.map")
    # Not LINKER:, which splits a path at its commas.
    target_link_options(${name} PRIVATE "SHELL:-Xlinker \"--version-script=${exports}\"")
    set_property(TARGET ${name} APPEND PROPERTY LINK_DEPENDS "${exports}")
  endif()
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
                        "DTYPES, LAYOUTS, TUNING, STATIC and SHARED.")
  endif()
  _tilecast_check_shared_arguments("${call}")
  if(NOT arg_CONFIG AND NOT arg_GENERATED)
    message(FATAL_ERROR "${call}: name the kernels with CONFIG <file>... or GENERATED <folder>.")
  elseif(arg_GENERATED AND (arg_CONFIG OR arg_DTYPES OR arg_LAYOUTS))
    message(FATAL_ERROR "${call}: GENERATED builds a folder as it is, so it takes no CONFIG, DTYPES or "
                        "LAYOUTS.")
  elseif(arg_GENERATED AND DEFINED arg_TUNING)
    message(FATAL_ERROR "${call}: GENERATED builds a folder as it is, so it takes no TUNING. Generate the "
                        "folder with `--tuning`.")
  endif()
  _tilecast_check_project("${call}")
endfunction()

# The host sources of a dispatch library that are the same for every back end.
function(_tilecast_dispatch_sources out)
  set(src "${_TILECAST_ROOT}/src")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS
       "${src}/api/*.cpp" "${src}/common/*.cpp" "${src}/ops/*.cpp" "${src}/tuning/*.cpp")
  set(${out} ${sources} "${src}/runtime/device_target.cpp" PARENT_SCOPE)
endfunction()

# Defines tilecast_host_<backend>, which all of a back end's dispatch libraries share.
function(_tilecast_add_host_code backend)
  _tilecast_add_runtime(${backend})
  _tilecast_dispatch_sources(sources)
  _tilecast_add_host_objects(tilecast_host_${backend} ${backend} ${sources})
endfunction()
