lodestream_library(lod
  SOURCES camera.cpp choose.cpp fit.cpp frame.cpp index.cpp ladder.cpp loads.cpp memory.cpp panel.cpp pick.cpp
          pool.cpp registry.cpp requests.cpp selection.cpp show.cpp watch.cpp worth.cpp
  PRIVATE hwy::hwy)
add_library(lodestream::lod ALIAS lodestream_lod)

add_library(lodestream_lod_c SHARED c_api.cpp)
target_include_directories(lodestream_lod_c PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_link_libraries(lodestream_lod_c PRIVATE lodestream::lod)
set_target_properties(lodestream_lod_c PROPERTIES
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR} INSTALL_RPATH_USE_LINK_PATH ON)
add_library(lodestream::lod_c ALIAS lodestream_lod_c)
