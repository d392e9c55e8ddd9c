target_sources(lodestream_render PRIVATE large_triangle.cpp painter.cpp)
