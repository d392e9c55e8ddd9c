lodestream_library(render
  SOURCES cover.cpp projection.cpp
          cpu/blender.cpp cpu/cpu_renderer.cpp cpu/develop.cpp cpu/glow.cpp cpu/occlusion.cpp
          cpu/point_painter.cpp cpu/raster.cpp cpu/shade.cpp cpu/splat_painter.cpp
          cpu/sprite_pile.cpp
  PUBLIC lodestream_scene
  PRIVATE hwy::hwy hwy::hwy_contrib)
add_subdirectory(cpu/lines)
add_subdirectory(cpu/mesh)
add_subdirectory(gpu)
