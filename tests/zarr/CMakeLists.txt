lodestream_test(zarr SOURCES zarr_test.cpp LINK lodestream_zarr zstd::libzstd_shared)
