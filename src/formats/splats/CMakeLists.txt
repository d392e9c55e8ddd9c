target_sources(lodestream_formats PRIVATE
  inria.cpp layer.cpp pack.cpp splats.cpp)
target_link_libraries(lodestream_formats PRIVATE hwy::hwy)
