lodestream_library(zarr
  SOURCES array_layout.cpp array_reader.cpp array_writer.cpp chunk_codec.cpp planes.cpp storage.cpp
  PUBLIC lodestream_scene
  PRIVATE Crc32c::crc32c hwy::hwy nlohmann_json::nlohmann_json zstd::libzstd_shared)
add_subdirectory(plain)
add_subdirectory(storage)
