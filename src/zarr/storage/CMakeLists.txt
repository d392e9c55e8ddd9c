target_sources(lodestream_zarr PRIVATE folder.cpp)
