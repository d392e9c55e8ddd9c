lodestream_library(formats
  SOURCES common_grid.cpp crs.cpp field_copier.cpp formats.cpp merge.cpp text.cpp
          las/fields.cpp las/header.cpp las/laszip.cpp las/laz.cpp las/reader.cpp
          las/record_maker.cpp las/writer.cpp
  PUBLIC lodestream_scene
  PRIVATE LAZPERF::lazperf ${LASZIP_LIBRARY} nlohmann_json::nlohmann_json)
