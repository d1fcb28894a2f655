find_package(GTest REQUIRED)
include(GoogleTest)

if(TILECAST_RESOLVED_BACKEND STREQUAL "emulator" AND EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/emulator/CMakeLists.txt")
  add_subdirectory(emulator)
endif()
foreach(folder dispatch kernel examples)
  if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt")
    add_subdirectory(${folder})
  endif()
endforeach()

function(add_pytest name path)
  add_test(NAME ${name} COMMAND "${Python3_EXECUTABLE}" -m pytest -ra "${CMAKE_CURRENT_SOURCE_DIR}/${path}"
           WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
endfunction()

add_pytest(codegen codegen)
