target_sources(lodestream_formats PRIVATE mesh.cpp)
