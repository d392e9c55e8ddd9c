lodestream_library(scene
  SOURCES camera.cpp colormap.cpp grade.cpp mesh_texture.cpp schema.cpp splat_record.cpp
          statistics.cpp
  PUBLIC lodestream_base glm::glm-header-only
  PRIVATE libjpeg-turbo::turbojpeg PNG::PNG WebP::webp)
