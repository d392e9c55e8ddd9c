target_sources(lodestream_zarr PRIVATE array.cpp codecs.cpp hierarchy.cpp metadata.cpp
               shard_indexes.cpp)
target_link_libraries(lodestream_zarr PRIVATE ZLIB::ZLIB)
