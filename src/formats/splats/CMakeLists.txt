target_sources(lodestream_formats PRIVATE
  bundle.cpp compressed_ply.cpp dot_splat.cpp inflate.cpp inria.cpp layer.cpp pack.cpp row_file.cpp
  sog.cpp splats.cpp spz.cpp writer.cpp)
target_link_libraries(lodestream_formats PRIVATE
  hwy::hwy libzip::zip WebP::webp ZLIB::ZLIB zstd::libzstd_shared)
