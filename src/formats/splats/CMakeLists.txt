target_sources(lodestream_formats PRIVATE splats.cpp)
