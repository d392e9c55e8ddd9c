target_sources(lodestream_tiler PRIVATE coarsener.cpp)
