lodestream_library(engine
  SOURCES build.cpp cache.cpp channels.cpp dimensions.cpp exposure.cpp
          framing.cpp overview.cpp scene.cpp
          slicer.cpp stage.cpp styling.cpp values.cpp view.cpp
  PUBLIC lodestream_formats lodestream_render lodestream_stream lodestream_tiler)
target_compile_definitions(lodestream_engine PRIVATE LODESTREAM_VERSION="${PROJECT_VERSION}")
