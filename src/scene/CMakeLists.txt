lodestream_library(scene
  SOURCES camera.cpp colormap.cpp schema.cpp splat_record.cpp statistics.cpp
  PUBLIC lodestream_base glm::glm-header-only)
