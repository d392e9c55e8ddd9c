cmake_minimum_required(VERSION 3.25)
project(lodestream VERSION 0.1.0 LANGUAGES CXX)

option(LODESTREAM_LOD_ONLY "Build only lodestream::lod, which needs nothing but Highway" OFF)
option(LODESTREAM_TESTS "Build the tests" OFF)
option(LODESTREAM_BENCHMARKS "Build the benchmarks" OFF)
set(LODESTREAM_SANITIZE "" CACHE STRING "A value for -fsanitize=, such as address,undefined")

include(cmake/targets.cmake)
find_package(hwy CONFIG REQUIRED)

# A folder links only to folders before it in this list: docs/architecture.md has the graph.
set(folders lod)
if(NOT LODESTREAM_LOD_ONLY)
  include(cmake/dependencies.cmake)
  list(APPEND folders base output scene formats zarr store tiler stream render engine
                      capture demo cli)
endif()
if(LODESTREAM_TESTS)
  find_package(GTest CONFIG REQUIRED)
  enable_testing()
endif()
if(LODESTREAM_BENCHMARKS)
  find_package(benchmark CONFIG REQUIRED)
endif()

foreach(folder IN LISTS folders)
  add_subdirectory(src/${folder})
  if(LODESTREAM_TESTS AND EXISTS ${PROJECT_SOURCE_DIR}/tests/${folder}/CMakeLists.txt)
    add_subdirectory(tests/${folder})
  endif()
  if(LODESTREAM_BENCHMARKS AND EXISTS ${PROJECT_SOURCE_DIR}/bench/${folder}/CMakeLists.txt)
    add_subdirectory(bench/${folder})
  endif()
endforeach()

include(cmake/install.cmake)
