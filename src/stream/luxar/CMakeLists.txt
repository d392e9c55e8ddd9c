target_sources(lodestream_stream PRIVATE cutting.cpp layer_feed.cpp pack_lines.cpp pack_mesh.cpp
                                         pack_points.cpp pack_splats.cpp pieces.cpp vertices.cpp)
target_link_libraries(lodestream_stream PUBLIC lodestream_luxar)
