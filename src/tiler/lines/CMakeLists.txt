target_sources(lodestream_tiler PRIVATE chains.cpp coarsener.cpp)
