add_executable(gpu_check gpu_check.cpp)
target_link_libraries(gpu_check PRIVATE lodestream_demo lodestream_capture)
target_compile_options(gpu_check PRIVATE -O1)

# What `make gpu-check` packs.
include(${PROJECT_SOURCE_DIR}/cmake/bundle.cmake)
lodestream_bundle(gpu-check PROGRAMS gpu_check COMPANIONS libwgpu_native.so libvulkan.so.1)
