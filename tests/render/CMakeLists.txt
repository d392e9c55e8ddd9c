lodestream_test(render SOURCES render_test.cpp LINK lodestream_render hwy::hwy)

# The GPU's tests run on lavapipe, whose leaks and threads are not ours to check.
set_tests_properties(render PROPERTIES ENVIRONMENT GTEST_FILTER=-Gpu*)
if(NOT LODESTREAM_SANITIZE MATCHES thread)
  add_test(NAME gpu COMMAND render_test --gtest_brief=1 --gtest_filter=Gpu*)
  set_tests_properties(gpu PROPERTIES ENVIRONMENT
                       "LSAN_OPTIONS=detect_leaks=0;MESA_SHADER_CACHE_DIR=${PROJECT_BINARY_DIR}/shaders")
endif()

# For tests/cli/test_gpu_faults.py.
add_library(faulty_driver MODULE faulty_driver.cpp)
set_target_properties(faulty_driver PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
target_link_libraries(faulty_driver PRIVATE ${CMAKE_DL_LIBS})
