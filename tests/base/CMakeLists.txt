lodestream_test(base SOURCES base_test.cpp LINK lodestream_base)
