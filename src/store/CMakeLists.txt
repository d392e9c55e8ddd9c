lodestream_library(store
  SOURCES layer.cpp layer_prefetch.cpp layer_records.cpp layer_writer.cpp manifest.cpp validate.cpp
  PUBLIC lodestream_zarr
  PRIVATE nlohmann_json::nlohmann_json)
