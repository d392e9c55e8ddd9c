lodestream_test(capture SOURCES capture_test.cpp LINK lodestream_capture)
