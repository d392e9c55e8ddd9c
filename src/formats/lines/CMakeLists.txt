target_sources(lodestream_formats PRIVATE lines.cpp)
