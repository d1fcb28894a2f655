# tilecast's files. A checkout and an installed prefix have the Python package beside cmake/, include/, src/
# and templates/. A wheel has those four inside the Python package.

function(_tilecast_python_package out)
  get_filename_component(root "${CMAKE_CURRENT_FUNCTION_LIST_DIR}" DIRECTORY)
  if(EXISTS "${root}/__init__.py")
    set(${out} "${root}" PARENT_SCOPE)
  else()
    set(${out} "${root}/codegen/tilecast" PARENT_SCOPE)
  endif()
endfunction()

# share/tilecast/cmake is one of the places where find_package looks in a prefix.
function(_tilecast_install_package)
  set(destination share/tilecast)
  install(DIRECTORY cmake include src templates DESTINATION ${destination} COMPONENT package
          PATTERN __pycache__ EXCLUDE)
  install(DIRECTORY codegen/tilecast DESTINATION ${destination}/codegen COMPONENT package
          PATTERN __pycache__ EXCLUDE)
  install(FILES configs/default.yaml DESTINATION ${destination}/configs COMPONENT package)
  install(FILES LICENSE DESTINATION ${destination} COMPONENT package)
endfunction()
