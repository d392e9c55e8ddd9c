# find_package(lodestream) gives lodestream::lod for C++ and lodestream::lod_c for C. Where the whole
# engine is installed and its libraries are found, it also gives lodestream::lodestream.

include(CMakeFindDependencyMacro)
find_dependency(hwy CONFIG)
include(${CMAKE_CURRENT_LIST_DIR}/lodestream-lod.cmake)

if(NOT EXISTS ${CMAKE_CURRENT_LIST_DIR}/lodestream-engine.cmake)
  return()
endif()
foreach(lodestream_needs Threads PNG Crc32c FastFloat fmt Freetype glm LAZPERF libjpeg-turbo
                         libzip meshoptimizer nlohmann_json WebP ZLIB zstd)
  find_package(${lodestream_needs} QUIET)
  if(NOT ${lodestream_needs}_FOUND)
    message(STATUS "lodestream::lodestream is left out: ${lodestream_needs} was not found")
    return()
  endif()
endforeach()
include(${CMAKE_CURRENT_LIST_DIR}/lodestream-engine.cmake)
