lodestream_library(output
  SOURCES child_process.cpp frame_sink.cpp picture_codecs.cpp picture_encoder.cpp pipe_writer.cpp
          raw_encoder.cpp video_encoder.cpp
  PRIVATE lodestream_base PNG::PNG libjpeg-turbo::turbojpeg)

# The environment's ffmpeg, so that the program finds it with nothing activated.
find_program(LODESTREAM_BUILT_IN_FFMPEG ffmpeg)
set_source_files_properties(video_encoder.cpp PROPERTIES COMPILE_DEFINITIONS
  "LODESTREAM_BUILT_IN_FFMPEG=\"$<$<BOOL:${LODESTREAM_BUILT_IN_FFMPEG}>:${LODESTREAM_BUILT_IN_FFMPEG}>\"")
