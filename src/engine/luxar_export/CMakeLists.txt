target_sources(lodestream_engine PRIVATE
  array.cpp columns.cpp elements.cpp export.cpp json.cpp leaf.cpp mesh.cpp output.cpp plan.cpp
  tree.cpp)
target_link_libraries(lodestream_engine PRIVATE libzip::zip lodestream_luxar)
