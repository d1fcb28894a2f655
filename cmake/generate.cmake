# Runs the generator while configuring, when the list of sources can still change. A build configures
# again if one of the generator's inputs changed, and otherwise starts no Python.

function(_tilecast_find_python out)
  if(NOT Python3_EXECUTABLE)
    if(Python_EXECUTABLE)
      set(Python3_EXECUTABLE "${Python_EXECUTABLE}")
    else()
      set(Python3_FIND_UNVERSIONED_NAMES FIRST)
      find_package(Python3 REQUIRED COMPONENTS Interpreter)
    endif()
  endif()
  set(${out} "${Python3_EXECUTABLE}" PARENT_SCOPE)
endfunction()

function(_tilecast_generate call name folder)
  cmake_parse_arguments(PARSE_ARGV 3 arg "" "" "CONFIG;TARGETS;DTYPES;LAYOUTS")
  set(configs "")
  foreach(config IN LISTS arg_CONFIG)
    cmake_path(ABSOLUTE_PATH config NORMALIZE)
    list(APPEND configs "${config}")
  endforeach()
  list(TRANSFORM arg_TARGETS PREPEND --target=)
  list(TRANSFORM arg_DTYPES PREPEND --dtype=)
  list(TRANSFORM arg_LAYOUTS PREPEND --layout=)

  file(GLOB_RECURSE generator CONFIGURE_DEPENDS "${_TILECAST_ROOT}/codegen/tilecast/*.py"
       "${_TILECAST_ROOT}/templates/*.j2")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${configs} ${generator})

  # `python -m` looks in the working folder first, so an installed tilecast cannot take this one's place.
  # Errors are not captured, as message() would reflow the lines that point into the config.
  _tilecast_find_python(python)
  execute_process(
    COMMAND "${python}" -m tilecast generate ${configs} -o "${folder}" "--name=${name}"
            ${arg_TARGETS} ${arg_DTYPES} ${arg_LAYOUTS}
    WORKING_DIRECTORY "${_TILECAST_ROOT}/codegen"
    RESULT_VARIABLE status)
  if(status EQUAL 0)
    return()
  endif()

  execute_process(COMMAND "${python}" -c "import jinja2, yaml" RESULT_VARIABLE status ERROR_QUIET)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "${call}: the generator needs Python with Jinja2 and PyYAML. Set Python3_EXECUTABLE "
                        "to one that has them, or run:\n  ${python} -m pip install Jinja2 PyYAML")
  endif()
  message(FATAL_ERROR "${call}: the generator stopped, for the reason above.")
endfunction()

# Sets TILECAST_GENERATED_* in the caller's scope.
function(_tilecast_read_generated call name folder)
  if(NOT EXISTS "${folder}/sources.cmake")
    message(FATAL_ERROR "${call}: ${folder} has no sources.cmake, so `tilecast generate` did not write it.")
  elseif(NOT EXISTS "${folder}/${name}.h")
    message(FATAL_ERROR "${call}: ${folder} holds another library. Generate it with `--name ${name}`.")
  endif()
  include("${folder}/sources.cmake")
  list(TRANSFORM TILECAST_GENERATED_TARGETS PREPEND SOURCES_ OUTPUT_VARIABLE source_lists)
  foreach(key TARGETS TABLE ${source_lists})
    set(TILECAST_GENERATED_${key} "${TILECAST_GENERATED_${key}}" PARENT_SCOPE)
  endforeach()
endfunction()
