#include "render/gpu/wgpu.hpp"

#include <tuple>

#include "base/companions.hpp"

namespace lodestream::render::gpu {

Wgpu::Wgpu() {
  // wgpu asks for the loader by name, and gets this one.
  std::ignore = Library("libvulkan.so.1", "GPUs");
  const Library library("libwgpu_native.so", "GPUs");
#define LODESTREAM_FIND(name) name = library.find<decltype(wgpu##name)>("wgpu" #name);
  LODESTREAM_WGPU_FUNCTIONS(LODESTREAM_FIND)
#undef LODESTREAM_FIND
}

}  // namespace lodestream::render::gpu
