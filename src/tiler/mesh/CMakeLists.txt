target_sources(lodestream_tiler PRIVATE coarsener.cpp patch.cpp simplify.cpp)
target_link_libraries(lodestream_tiler PRIVATE meshoptimizer::meshoptimizer)
