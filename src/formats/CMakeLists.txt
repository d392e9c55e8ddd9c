lodestream_library(formats
  SOURCES crs.cpp formats.cpp text.cpp
          las/fields.cpp las/header.cpp las/laszip.cpp las/laz.cpp las/reader.cpp
  PUBLIC lodestream_scene
  PRIVATE LAZPERF::lazperf ${LASZIP_LIBRARY} nlohmann_json::nlohmann_json)
