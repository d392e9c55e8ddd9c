cmake_minimum_required(VERSION 3.25)
project(film LANGUAGES CXX)

find_package(lodestream CONFIG REQUIRED)
add_executable(film film.cpp)
target_link_libraries(film PRIVATE lodestream::lodestream)
