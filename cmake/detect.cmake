# The GPUs of this machine, asked of their drivers, so that the answer needs no compiler.
include("${CMAKE_CURRENT_LIST_DIR}/detect_amd.cmake")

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
