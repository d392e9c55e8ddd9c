target_sources(lodestream_render PRIVATE painter.cpp)
