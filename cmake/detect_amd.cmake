# The AMD GPUs that HIP would show, from the topology that the kernel's driver publishes.

# Gives names, such as gfx942. Tests set _TILECAST_MACHINE to a folder with its own dev/ and sys/.
function(_tilecast_detect_amd out)
  _tilecast_amd_nodes(gpus)
  # HIP chooses among the GPUs that the runtime below it has left, and numbers those anew.
  _tilecast_keep_visible(gpus ROCR_VISIBLE_DEVICES)
  if(DEFINED ENV{HIP_VISIBLE_DEVICES})
    _tilecast_keep_visible(gpus HIP_VISIBLE_DEVICES)
  else()
    _tilecast_keep_visible(gpus CUDA_VISIBLE_DEVICES)
  endif()
  list(TRANSFORM gpus REPLACE ".*=" "")
  set(${out} "${gpus}" PARENT_SCOPE)
endfunction()

# Gives <UUID>=<name> for each GPU, in the runtime's order.
function(_tilecast_amd_nodes out)
  set(nodes "")
  # A container sees the host's topology even where it may not use the GPUs.
  if(EXISTS "${_TILECAST_MACHINE}/dev/kfd")
    file(GLOB nodes "${_TILECAST_MACHINE}/sys/class/kfd/kfd/topology/nodes/*")
    list(SORT nodes COMPARE NATURAL)
  endif()
  set(gpus "")
  foreach(node IN LISTS nodes)
    # Not file(READ): the node of a GPU that is withheld from us cannot be read, which is no error.
    execute_process(COMMAND cat "${node}/properties" OUTPUT_VARIABLE properties ERROR_QUIET)
    # Two decimal digits each for the minor version and the stepping: 90010 is gfx90a. A CPU has 0.
    if(properties MATCHES "gfx_target_version ([0-9]+)0([0-9])([0-9][0-9])")
      cmake_path(GET node FILENAME number)
      _tilecast_amd_name(name ${number} "${CMAKE_MATCH_1}.${CMAKE_MATCH_2}.${CMAKE_MATCH_3}")
      set(id XX)
      if(properties MATCHES "unique_id ([1-9][0-9]*)")
        # Not math(), whose numbers have a sign.
        execute_process(COMMAND printf %016x ${CMAKE_MATCH_1} OUTPUT_VARIABLE id)
      endif()
      list(APPEND gpus "GPU-${id}=${name}")
    endif()
  endforeach()
  set(${out} "${gpus}" PARENT_SCOPE)
endfunction()

# The name that the runtime reports for a node of this version. Users override it to pass a GPU off as another.
function(_tilecast_amd_name out node version)
  foreach(candidate "$ENV{HSA_OVERRIDE_GFX_VERSION_${node}}" "$ENV{HSA_OVERRIDE_GFX_VERSION}" ${version})
    if(candidate MATCHES "^([0-9]+)\\.([0-9]+)\\.([0-9]+)$")
      math(EXPR stepping "${CMAKE_MATCH_3}" OUTPUT_FORMAT HEXADECIMAL)
      string(REPLACE 0x "gfx${CMAKE_MATCH_1}${CMAKE_MATCH_2}" name "${stepping}")
      set(${out} ${name} PARENT_SCOPE)
      return()
    endif()
  endforeach()
endfunction()

# Narrows a list of GPUs to those that an environment variable names, each by its index or by the start of its
# UUID. The first word that names none ends the variable's list, so an empty one hides them all.
function(_tilecast_keep_visible list variable)
  if(NOT DEFINED ENV{${variable}})
    return()
  endif()
  string(REPLACE "," ";" words "$ENV{${variable}}")
  list(LENGTH ${list} count)
  set(visible "")
  foreach(word IN LISTS words)
    if(variable STREQUAL "ROCR_VISIBLE_DEVICES") # which is the more lenient
      string(STRIP "${word}" word)
      string(TOLOWER "${word}" word)
      string(REGEX REPLACE "^gpu-" "GPU-" word "${word}")
    endif()
    set(named "")
    if(word MATCHES "^(0|[1-9][0-9]*)$" AND word LESS count)
      list(GET ${list} ${word} named)
    elseif(word MATCHES "^GPU-[0-9a-f]+$")
      set(named "${${list}}")
      list(FILTER named INCLUDE REGEX "^${word}")
    endif()
    if(NOT named MATCHES "^[^;]+$")
      break()
    endif()
    list(APPEND visible "${named}")
  endforeach()
  set(${list} "${visible}" PARENT_SCOPE)
endfunction()
