lodestream_library(luxar
  SOURCES attributes.cpp channel.cpp encoding.cpp geometry.cpp leaf.cpp levels.cpp
          members.cpp open.cpp slicing.cpp tree.cpp validate.cpp value_range.cpp
  PUBLIC lodestream_scene lodestream_zarr
  PRIVATE hwy::hwy nlohmann_json::nlohmann_json)
