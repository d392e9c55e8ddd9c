target_sources(lodestream_formats PRIVATE
  gltf.cpp gltf_checks.cpp layer.cpp mesh.cpp model.cpp obj.cpp obj_points.cpp ply.cpp side_files.cpp
  stl.cpp surface.cpp triangulate.cpp
  writer.cpp)
target_link_libraries(lodestream_formats PRIVATE meshoptimizer::meshoptimizer)

# Loaded on first use, like the Arrow module.
add_library(lodestream_assimp SHARED assimp.cpp)
target_include_directories(lodestream_assimp PRIVATE ${PROJECT_SOURCE_DIR}/include
                           ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(lodestream_assimp PRIVATE assimp::assimp glm::glm-header-only)
set_target_properties(lodestream_assimp PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} CXX_VISIBILITY_PRESET hidden)
add_dependencies(lodestream_formats lodestream_assimp)
