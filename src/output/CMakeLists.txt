lodestream_library(output
  SOURCES child_process.cpp downsample.cpp frame_sink.cpp overlay.cpp picture_codecs.cpp
          picture_encoder.cpp pipe_writer.cpp raw_encoder.cpp typeface.cpp video_encoder.cpp
  PRIVATE lodestream_base Freetype::Freetype hwy::hwy PNG::PNG)

# The font of figures is compiled in, so that they look the same on any machine.
find_file(LODESTREAM_FONT DejaVuSans.ttf PATHS ${CMAKE_PREFIX_PATH} /usr/share
          PATH_SUFFIXES fonts fonts/truetype/dejavu REQUIRED)
set_source_files_properties(typeface.cpp PROPERTIES
  COMPILE_DEFINITIONS "LODESTREAM_FONT=\"${LODESTREAM_FONT}\"" OBJECT_DEPENDS ${LODESTREAM_FONT})
