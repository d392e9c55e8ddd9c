lodestream_library(arrays
  SOURCES arrow.cpp builder.cpp cells.cpp elements.cpp layers.cpp linked.cpp row_store.cpp splats.cpp
  PUBLIC lodestream_engine)
# Only the header of Arrow's C interface, which needs no library.
target_include_directories(lodestream_arrays SYSTEM PRIVATE
  $<TARGET_PROPERTY:Arrow::arrow_shared,INTERFACE_INCLUDE_DIRECTORIES>)
