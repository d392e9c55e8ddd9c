lodestream_library(options SOURCES request.cpp table.cpp values.cpp PUBLIC lodestream_capture)
