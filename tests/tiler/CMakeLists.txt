lodestream_test(tiler SOURCES tiler_test.cpp LINK lodestream_tiler)
