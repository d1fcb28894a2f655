# The GPUs of this machine, asked of their drivers, so that the answer needs no compiler.

# Gives compute capabilities, such as 90.
function(_tilecast_detect_nvidia out)
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                  OUTPUT_VARIABLE report RESULT_VARIABLE status ERROR_QUIET TIMEOUT 60)
  set(gpus "")
  if(status EQUAL 0)
    string(REGEX MATCHALL "[0-9]+\\.[0-9]" gpus "${report}")
    string(REPLACE "." "" gpus "${gpus}")
  endif()
  set(${out} "${gpus}" PARENT_SCOPE)
endfunction()

# Gives names, such as gfx942. Tests set _TILECAST_MACHINE to a folder with its own dev/ and sys/.
function(_tilecast_detect_amd out)
  set(gpus "")
  # A container sees the host's topology even where it may not use the GPUs.
  if(EXISTS "${_TILECAST_MACHINE}/dev/kfd")
    file(GLOB nodes "${_TILECAST_MACHINE}/sys/class/kfd/kfd/topology/nodes/*/properties")
    foreach(node IN LISTS nodes)
      # Not file(READ): the node of a GPU that is withheld from us cannot be read, which is no error.
      execute_process(COMMAND cat "${node}" OUTPUT_VARIABLE properties ERROR_QUIET)
      # Two decimal digits each for the minor version and the stepping: 90010 is gfx90a. A CPU has 0.
      if(properties MATCHES "gfx_target_version ([0-9]+)0([0-9])([0-9][0-9])")
        math(EXPR stepping "${CMAKE_MATCH_3}" OUTPUT_FORMAT HEXADECIMAL)
        string(REPLACE 0x "gfx${CMAKE_MATCH_1}${CMAKE_MATCH_2}" gpu "${stepping}")
        list(APPEND gpus ${gpu})
      endif()
    endforeach()
  endif()
  set(${out} "${gpus}" PARENT_SCOPE)
endfunction()

# The GPUs that `backend` could use. A library has one back end, and where both vendors are present AMD's
# is usually the processor's own graphics.
function(_tilecast_detect out backend)
  set(gpus "")
  if(backend MATCHES "^(auto|cuda)$")
    _tilecast_detect_nvidia(gpus)
    # Those before Ampere lack the instructions of every target.
    list(FILTER gpus EXCLUDE REGEX "^[1-7][0-9]$")
  endif()
  if(NOT gpus AND backend MATCHES "^(auto|hip)$")
    _tilecast_detect_amd(gpus)
  endif()
  set(${out} "${gpus}" PARENT_SCOPE)
endfunction()
