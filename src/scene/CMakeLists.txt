lodestream_library(scene
  SOURCES camera.cpp colormap.cpp grade.cpp schema.cpp splat_record.cpp statistics.cpp
  PUBLIC lodestream_base glm::glm-header-only)
target_sources(lodestream_scene PRIVATE mesh_texture.cpp)
target_link_libraries(lodestream_scene PRIVATE libjpeg-turbo::turbojpeg PNG::PNG WebP::webp)
