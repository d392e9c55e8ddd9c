target_sources(lodestream_stream PRIVATE mesh_loader.cpp textures.cpp)
