#pragma once

#include "render/renderer.hpp"

namespace lodestream::render::gpu {

/// Whether `renderer` agrees with the CPU on a small picture of opaque and of blended points, which
/// takes the depth buffer, both sorts and painting. @throws DeviceFault
[[nodiscard]] bool draws_as_the_cpu_does(Renderer& renderer);

}  // namespace lodestream::render::gpu
