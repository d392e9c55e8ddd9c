lodestream_test(zarr SOURCES storage_test.cpp zarr_test.cpp LINK lodestream_zarr zstd::libzstd_shared)
