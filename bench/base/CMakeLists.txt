add_library(without_avx512 MODULE without_avx512.cpp)
target_link_libraries(without_avx512 PRIVATE hwy::hwy)
set_target_properties(without_avx512 PROPERTIES
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
