lodestream_test(view SOURCES view_test.cpp LINK lodestream_engine)
