lodestream_test(render SOURCES render_test.cpp LINK lodestream_render hwy::hwy)
