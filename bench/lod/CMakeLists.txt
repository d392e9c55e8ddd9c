add_executable(lod_select select.cpp)
target_link_libraries(lod_select PRIVATE lodestream::lod)

if(LODESTREAM_TESTS)
  add_test(NAME lod_steady_frames_allocate_nothing COMMAND lod_select groups 1000)
  set_tests_properties(lod_steady_frames_allocate_nothing PROPERTIES
                       PASS_REGULAR_EXPRESSION "\"allocations\": 0}")
endif()
