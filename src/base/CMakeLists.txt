lodestream_library(base
  SOURCES bytes.cpp file.cpp natural_order.cpp pages.cpp staging.cpp workers.cpp
  PUBLIC fmt::fmt Threads::Threads)
