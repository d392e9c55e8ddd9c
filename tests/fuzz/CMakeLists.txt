# The fuzz preset links libFuzzer. The release build has a plain main instead, for test_seeds.py.
add_executable(lodestream_fuzz fuzzer.cpp readers.cpp stores.cpp)
target_include_directories(lodestream_fuzz PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(lodestream_fuzz PRIVATE lodestream_viewer ZLIB::ZLIB)
target_compile_definitions(lodestream_fuzz PRIVATE
  LODESTREAM_FROZEN_STORES="${PROJECT_SOURCE_DIR}/tests/fixtures/stores")
if(LODESTREAM_SANITIZE MATCHES fuzzer)
  target_link_options(lodestream_fuzz PRIVATE -fsanitize=fuzzer)
else()
  target_sources(lodestream_fuzz PRIVATE replay.cpp)
  target_compile_options(lodestream_fuzz PRIVATE -O0)
endif()
