lodestream_test(stream SOURCES loader_test.cpp LINK lodestream_stream)
