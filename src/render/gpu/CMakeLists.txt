# wgpu-native is loaded on first use, so only its headers are needed here.
find_path(WGPU_INCLUDE_DIR wgpu.h REQUIRED)
target_include_directories(lodestream_render SYSTEM PRIVATE ${WGPU_INCLUDE_DIR})
target_sources(lodestream_render PRIVATE
  bulkhead.cpp device.cpp gpu_renderer.cpp items.cpp opaque_pass.cpp pool.cpp shader_source.cpp
  sprite_pass.cpp texture_atlas.cpp trial.cpp wgpu.cpp workshop.cpp)
include(${PROJECT_SOURCE_DIR}/cmake/embed.cmake)
lodestream_embed(lodestream_render lodestream::render::gpu shader_files
                 ${CMAKE_CURRENT_SOURCE_DIR}/shaders *.wgsl)
