lodestream_library(scene
  SOURCES schema.cpp
  PUBLIC lodestream_base glm::glm-header-only)
