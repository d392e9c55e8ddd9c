# A project outside the tree: the example, and a C program.
cmake_minimum_required(VERSION 3.25)
project(lod_package_test LANGUAGES C CXX)

add_subdirectory(${CMAKE_CURRENT_SOURCE_DIR}/../../../examples/lod example)
find_package(lodestream CONFIG REQUIRED)
add_executable(from_c from_c.c)
target_compile_options(from_c PRIVATE -std=c99 -Wall -Wextra -Wpedantic -Werror)
target_link_libraries(from_c PRIVATE lodestream::lod_c)
