# Builds against an installed package: cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.25)
project(lod_example LANGUAGES CXX)

find_package(lodestream 0.1 CONFIG REQUIRED)
find_package(Threads REQUIRED)
add_executable(terrain terrain.cpp)
target_link_libraries(terrain PRIVATE lodestream::lod Threads::Threads)
