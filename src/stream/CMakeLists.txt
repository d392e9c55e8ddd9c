lodestream_library(stream
  SOURCES feed.cpp loader.cpp node_loader.cpp point_loader.cpp point_values.cpp splat_loader.cpp
          stream.cpp styled_layer.cpp
  PUBLIC lodestream_lod lodestream_store)
add_subdirectory(lines)
add_subdirectory(luxar)
add_subdirectory(mesh)
