add_executable(lod_example ${PROJECT_SOURCE_DIR}/examples/lod/terrain.cpp)
find_package(Threads REQUIRED)
target_link_libraries(lod_example PRIVATE lodestream::lod Threads::Threads)
add_test(NAME lod_example COMMAND lod_example)

# Only the example has threads.
if(LODESTREAM_SANITIZE STREQUAL thread)
  return()
endif()

lodestream_test(lod
  SOURCES budget_test.cpp capture_test.cpp loading_test.cpp metrics_test.cpp slices_test.cpp
          structure_test.cpp
  LINK lodestream::lod hwy::hwy)

add_library(lod_simulation OBJECT simulator/host.cpp simulator/main.cpp simulator/world.cpp)
target_include_directories(lod_simulation PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(lod_simulation PUBLIC lodestream::lod)
target_compile_options(lod_simulation PRIVATE -O1)
add_executable(lod_simulator)
target_link_libraries(lod_simulator PRIVATE lod_simulation)
add_test(NAME lod_simulator COMMAND lod_simulator)

if(LODESTREAM_SANITIZE)
  return()
endif()

include(planted_faults.cmake)

set(check ${CMAKE_CURRENT_SOURCE_DIR}/package/check.sh ${CMAKE_COMMAND})
set(generator -G ${CMAKE_GENERATOR} -DCMAKE_MAKE_PROGRAM=${CMAKE_MAKE_PROGRAM})
add_test(NAME lod_package
         COMMAND ${check} ${PROJECT_BINARY_DIR} ${generator}
                 -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER} -Dhwy_DIR=${hwy_DIR})
add_test(NAME lod_system_compiler COMMAND ${check} system ${generator})
set_tests_properties(lod_system_compiler PROPERTIES SKIP_RETURN_CODE 77)
