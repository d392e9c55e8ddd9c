lodestream_test(output SOURCES frame_sink_test.cpp LINK lodestream_output)
find_program(FFMPEG_PROGRAM ffmpeg REQUIRED)
target_compile_definitions(output_test PRIVATE "FFMPEG=\"${FFMPEG_PROGRAM}\"")
