lodestream_test(view SOURCES scene_file_test.cpp view_test.cpp LINK lodestream_engine)
