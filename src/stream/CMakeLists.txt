lodestream_library(stream
  SOURCES loader.cpp point_loader.cpp point_values.cpp stream.cpp styled_layer.cpp
  PUBLIC lodestream_lod lodestream_store)
