# Bundles: installations that need nothing of the conda environment, and of the system only glibc.

cmake_path(SET lodestream_environment NORMALIZE "${hwy_DIR}/../../..")

# lodestream_bundle(COMPONENT [DESTINATION folder] [PROGRAMS target...] [MODULES target...]
#                   [COMPANIONS name...])
#
# has `cmake --install BUILD --component COMPONENT`, and no other installation, write under
# DESTINATION:
#
#   bin/       PROGRAMS
#   ./         MODULES, which other programs load
#   lib/       COMPANIONS, and every library that any of these link to
#   licenses/  the licences of the packages that they come from
#
# A companion is what src/base/companions.hpp looks for: a target, or the name of a library or
# program of the environment.
function(lodestream_bundle component)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "DESTINATION" "PROGRAMS;MODULES;COMPANIONS")
  set(arguments "")
  foreach(kind programs modules companions)
    string(TOUPPER ${kind} keyword)
    string(APPEND arguments " --${kind}")
    foreach(name IN LISTS arg_${keyword})
      if(TARGET ${name})
        set(name $<TARGET_FILE:${name}>)
      endif()
      string(APPEND arguments " [[${name}]]")
    endforeach()
  endforeach()
  install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND
    [[${lodestream_environment}/bin/python3]] -I [[${PROJECT_SOURCE_DIR}/scripts/bundle.py]]
    \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${arg_DESTINATION}\" ${arguments})"
    COMPONENT ${component} EXCLUDE_FROM_ALL)
endfunction()
