# tilecast_install_library(<name> [EXPORT <set>] [COMPONENT <component>])
#
# Installs a library of tilecast_add_library with its headers. It joins the export set, or else gets a CMake
# package of its own, for find_package(<name>).
function(tilecast_install_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "EXPORT;COMPONENT" "")
  set(call "tilecast_install_library(${name})")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    list(GET arg_UNPARSED_ARGUMENTS 0 first)
    message(FATAL_ERROR "${call}: unknown argument ${first}. It takes EXPORT and COMPONENT.")
  elseif(arg_KEYWORDS_MISSING_VALUES)
    list(GET arg_KEYWORDS_MISSING_VALUES 0 first)
    message(FATAL_ERROR "${call}: ${first} needs a value.")
  endif()
  set(header "")
  if(TARGET "${name}")
    get_target_property(header "${name}" _TILECAST_HEADER)
  endif()
  if(NOT header)
    message(FATAL_ERROR "${call}: tilecast_add_library has made no library of that name.")
  endif()

  include(GNUInstallDirs)
  set(component "")
  if(DEFINED arg_COMPONENT)
    set(component COMPONENT "${arg_COMPONENT}")
  endif()
  set(export_set ${name})
  if(DEFINED arg_EXPORT)
    set(export_set "${arg_EXPORT}")
  endif()

  install(TARGETS ${name} EXPORT "${export_set}"
          ARCHIVE DESTINATION "${CMAKE_INSTALL_LIBDIR}" ${component}
          LIBRARY DESTINATION "${CMAKE_INSTALL_LIBDIR}" ${component}
          INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
  install(FILES "${header}" DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}" ${component})
  set(api "${_TILECAST_ROOT}/include/tilecast")
  install(FILES "${api}/tilecast.h" "${api}/tilecast.hpp" DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/tilecast"
          ${component})
  if(NOT DEFINED arg_EXPORT)
    install(EXPORT ${name} FILE ${name}Config.cmake DESTINATION "${CMAKE_INSTALL_LIBDIR}/cmake/${name}"
            ${component})
  endif()
endfunction()
