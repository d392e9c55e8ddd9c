lodestream_test(output SOURCES frame_sink_test.cpp LINK lodestream_output)
target_compile_definitions(output_test PRIVATE "FFMPEG=\"${LODESTREAM_BUILT_IN_FFMPEG}\"")
