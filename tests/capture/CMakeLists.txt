lodestream_test(capture SOURCES capture_test.cpp LINK lodestream_capture)

if(NOT LODESTREAM_SANITIZE)
  add_test(NAME engine_package
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_package.sh ${CMAKE_COMMAND} ${PROJECT_BINARY_DIR}
                   "${CMAKE_PREFIX_PATH}" -G ${CMAKE_GENERATOR}
                   -DCMAKE_MAKE_PROGRAM=${CMAKE_MAKE_PROGRAM} -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER})
  # Both tests install, and so write the same list of installed files.
  set_tests_properties(engine_package PROPERTIES RUN_SERIAL ON)
endif()
