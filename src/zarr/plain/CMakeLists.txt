target_sources(lodestream_zarr PRIVATE array.cpp codecs.cpp hierarchy.cpp metadata.cpp)
target_link_libraries(lodestream_zarr PRIVATE ZLIB::ZLIB ${CMAKE_DL_LIBS})

# Opened on first use, so that only stores which need them pay for loading them.
foreach(library blosc bz2 lz4 lzma)
  string(TOUPPER ${library} name)
  find_library(${name}_LIBRARY ${library} REQUIRED)
  set_property(SOURCE codecs.cpp TARGET_DIRECTORY lodestream_zarr APPEND PROPERTY
               COMPILE_DEFINITIONS LODESTREAM_${name}_LIBRARY="${${name}_LIBRARY}")
endforeach()
