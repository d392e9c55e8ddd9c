lodestream_library(capture
  SOURCES capture.cpp cluster.cpp curve.cpp json.cpp stills.cpp track.cpp
  PUBLIC lodestream_engine
  PRIVATE lodestream_output nlohmann_json::nlohmann_json)
