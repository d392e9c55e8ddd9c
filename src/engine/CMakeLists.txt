lodestream_library(engine
  SOURCES build.cpp cache.cpp channels.cpp dimensions.cpp exposure.cpp
          framing.cpp overview.cpp scene.cpp
          slicer.cpp stage.cpp style_lines.cpp style_mesh.cpp style_points.cpp style_splats.cpp
          styling.cpp values.cpp view.cpp windows.cpp
  PUBLIC lodestream_formats lodestream_render lodestream_stream lodestream_tiler)
target_compile_definitions(lodestream_engine PRIVATE LODESTREAM_VERSION="${PROJECT_VERSION}")
