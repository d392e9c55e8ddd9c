lodestream_library(stream
  SOURCES loader.cpp point_loader.cpp point_values.cpp stream.cpp
  PUBLIC lodestream_lod lodestream_store)
