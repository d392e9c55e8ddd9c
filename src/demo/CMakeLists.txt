lodestream_library(demo
  SOURCES demo.cpp island.cpp
  PUBLIC lodestream_engine)
