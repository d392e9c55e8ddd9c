lodestream_library(capture
  SOURCES camera_track.cpp capture.cpp framing.cpp json.cpp
  PUBLIC lodestream_engine
  PRIVATE lodestream_output nlohmann_json::nlohmann_json)
add_library(lodestream::lodestream ALIAS lodestream_capture)
