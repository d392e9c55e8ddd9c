lodestream_test(formats
  SOURCES las_bad_input_test.cpp las_read_test.cpp las_write_test.cpp merge_test.cpp support.cpp
          cloud_test.cpp table_test.cpp
  LINK lodestream_formats)
