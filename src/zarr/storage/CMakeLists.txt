# libcurl is loaded on first use, so only its headers are needed here.
find_path(CURL_INCLUDE_DIR curl/curl.h REQUIRED)
target_sources(lodestream_zarr PRIVATE
  curl.cpp folder.cpp http_client.cpp http_try.cpp spool.cpp stop_scope.cpp url.cpp web.cpp
  web_files.cpp zip.cpp
  zip_directory.cpp)
target_include_directories(lodestream_zarr SYSTEM PRIVATE ${CURL_INCLUDE_DIR})
target_link_libraries(lodestream_zarr PRIVATE ZLIB::ZLIB)
