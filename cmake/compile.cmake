# Compiles kernels. GPU compilers run as custom commands and the host's linker takes their objects:
# enable_language(HIP) and (CUDA) cannot be called from a function, and the first fails on Debian's HIP.

# _tilecast_compile(<name> <backend> TARGETS t... SOURCES <absolute path>... [FLAGS f...])
# FLAGS stand in for the properties of <name>, which only the host's compiler sees.
function(_tilecast_compile name backend)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "TARGETS;SOURCES;FLAGS")
  if(backend STREQUAL "emulator")
    _tilecast_compile_for_emulator(${name} ${arg_SOURCES})
    return()
  endif()

  cmake_language(CALL _tilecast_${backend}_command command ${arg_TARGETS})
  cmake_language(CALL _tilecast_find_${backend}_compiler compiler)
  string(TOUPPER ${backend} language)
  set(folder "${name}.tilecast/objects")
  file(MAKE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/${folder}")

  foreach(source IN LISTS arg_SOURCES)
    cmake_path(GET source FILENAME file)
    # Relative, as nvcc does not escape spaces in the name of a depfile's rule.
    set(object "${folder}/${file}.o")
    add_custom_command(
      OUTPUT "${CMAKE_CURRENT_BINARY_DIR}/${object}"
      COMMAND ${command} "-I${_TILECAST_ROOT}/include" ${arg_FLAGS}
              -MD -MT "${object}" -MF "${object}.d" -o "${object}" -c "${source}"
      DEPENDS "${source}" "${compiler}"
      DEPFILE "${CMAKE_CURRENT_BINARY_DIR}/${object}.d"
      COMMENT "Building ${language} object ${object}"
      COMMAND_EXPAND_LISTS VERBATIM)
    target_sources(${name} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/${object}")
  endforeach()
endfunction()

# What stands before a compiler's command. If a kernel comes out slow, `action` is to warn or to fail.
function(_tilecast_slow_code_reporter out action)
  set(${out} "${CMAKE_COMMAND}" -P "${_TILECAST_ROOT}/cmake/script/report_slow_code.cmake" -- ${action} PARENT_SCOPE)
endfunction()

# FLAGS that give a GPU compiler the include folders and definitions of <name>, and of what it links.
function(_tilecast_flags_of_target out name)
  set(folders "$<TARGET_PROPERTY:${name},INCLUDE_DIRECTORIES>")
  set(definitions "$<TARGET_PROPERTY:${name},COMPILE_DEFINITIONS>")
  set(${out} "-I$<JOIN:${folders},$<SEMICOLON>-I>"
             "$<$<BOOL:${definitions}>:-D$<JOIN:${definitions},$<SEMICOLON>-D>>" PARENT_SCOPE)
endfunction()

# As for CMake's own languages, the environment gives `variable` its first value, and the cache keeps it.
function(_tilecast_default_from_environment variable environment_variable)
  if(NOT DEFINED ${variable} AND NOT "$ENV{${environment_variable}}" STREQUAL "")
    set(${variable} "$ENV{${environment_variable}}" CACHE STRING "From ${environment_variable}")
  endif()
endfunction()

# The launcher and the flags that the user set for `language`, as lists.
function(_tilecast_user_settings language out_launcher out_flags)
  _tilecast_default_from_environment(CMAKE_${language}_COMPILER_LAUNCHER CMAKE_${language}_COMPILER_LAUNCHER)
  _tilecast_default_from_environment(CMAKE_${language}_FLAGS ${language}FLAGS)
  separate_arguments(flags NATIVE_COMMAND "${CMAKE_${language}_FLAGS}")
  set(${out_launcher} "${CMAKE_${language}_COMPILER_LAUNCHER}" PARENT_SCOPE)
  set(${out_flags} "${flags}" PARENT_SCOPE)
endfunction()

# The full path of the compiler that the user named for `language`, or nothing if none is named.
function(_tilecast_named_compiler out language environment_variable)
  _tilecast_default_from_environment(CMAKE_${language}_COMPILER ${environment_variable})
  set(${out} "" PARENT_SCOPE)
  if(CMAKE_${language}_COMPILER)
    find_program(_tilecast_named NAMES "${CMAKE_${language}_COMPILER}" NO_CACHE)
    if(NOT _tilecast_named)
      message(FATAL_ERROR "tilecast: CMAKE_${language}_COMPILER (or ${environment_variable}) is "
                          "'${CMAKE_${language}_COMPILER}', but there is no such program.")
    endif()
    set(${out} "${_tilecast_named}" PARENT_SCOPE)
  endif()
endfunction()
