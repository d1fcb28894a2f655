# Chooses the interpreter that runs the generator.

function(_tilecast_find_python out)
  _tilecast_wheel_owner(owner)
  # The owner has the generator's dependencies. A project may set the last two for purposes of its own.
  foreach(python "${TILECAST_PYTHON}" "${owner}" "${Python3_EXECUTABLE}" "${Python_EXECUTABLE}")
    if(python)
      set(${out} "${python}" PARENT_SCOPE)
      return()
    endif()
  endforeach()
  set(Python3_FIND_UNVERSIONED_NAMES FIRST)
  find_package(Python3 REQUIRED COMPONENTS Interpreter)
  set(${out} "${Python3_EXECUTABLE}" PARENT_SCOPE)
endfunction()

# The interpreter for which this wheel was installed. Gives nothing if this is no wheel.
function(_tilecast_wheel_owner out)
  set(candidates "")
  if(_TILECAST_ROOT MATCHES "^(.*)/lib(64)?/(python[^/]*)/(site|dist)-packages/tilecast$")
    set(programs "${CMAKE_MATCH_1}/bin")
    list(APPEND candidates "${programs}/${CMAKE_MATCH_3}")
  elseif(EXISTS "${_TILECAST_ROOT}/__init__.py")
    set(programs "${_TILECAST_ROOT}/../bin") # pip install --target
  else()
    set(${out} "" PARENT_SCOPE)
    return()
  endif()

  # After --user or --target the interpreter is elsewhere. The installed command names it: on its first
  # line, or on its second if the path is long or has a space.
  if(EXISTS "${programs}/tilecast")
    file(READ "${programs}/tilecast" script LIMIT 4096)
    if(script MATCHES "^#!/bin/sh\n'''exec' [\"']?([^\"'\n]+)[\"']? \"\\$0\"")
      list(PREPEND candidates "${CMAKE_MATCH_1}")
    elseif(script MATCHES "^#!(/[^ \n]*python[^ /\n]*)")
      list(PREPEND candidates "${CMAKE_MATCH_1}")
    endif()
  endif()

  set(${out} "" PARENT_SCOPE)
  foreach(python IN LISTS candidates)
    if(EXISTS "${python}")
      set(${out} "${python}" PARENT_SCOPE)
      return()
    endif()
  endforeach()
endfunction()
