lodestream_library(render
  SOURCES cpu/cpu_renderer.cpp cpu/glow.cpp cpu/raster.cpp cpu/shade.cpp
  PUBLIC lodestream_scene
  PRIVATE hwy::hwy)
