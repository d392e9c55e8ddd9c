#pragma once

#include "render/gpu/workshop.hpp"
#include "render/renderer.hpp"

namespace lodestream::render::gpu {

[[nodiscard]] std::unique_ptr<Renderer> make_renderer(Device& device, unsigned threads,
                                                      const Capacity& capacity = {});

}  // namespace lodestream::render::gpu
