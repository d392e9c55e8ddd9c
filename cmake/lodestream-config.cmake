# find_package(lodestream) gives lodestream::lod for C++ and lodestream::lod_c for C.

include(CMakeFindDependencyMacro)
find_dependency(hwy CONFIG)
include(${CMAKE_CURRENT_LIST_DIR}/lodestream-lod.cmake)
