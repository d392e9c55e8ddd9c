target_sources(lodestream_stream PRIVATE line_loader.cpp shown_segments.cpp)
