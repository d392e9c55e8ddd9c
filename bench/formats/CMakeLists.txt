add_executable(laz_decode laz_decode.cpp)
target_link_libraries(laz_decode PRIVATE lodestream_formats LAZPERF::lazperf)

add_executable(read_points read_points.cpp)
target_link_libraries(read_points PRIVATE lodestream_formats)
