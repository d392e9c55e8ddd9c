#include "render/gpu/trial.hpp"

#include <numbers>
#include <numeric>

#include "scene/point_buffer.hpp"

namespace lodestream::render::gpu {
namespace {

constexpr int kTrialSide = 64;
// More than one workgroup sorts.
constexpr std::uint32_t kTrialPoints = 10 * kBlockPoints;

// Points of all colours in no order, each at a depth of its own from `nearest` to 2 more. A camera
// at the origin with a right angle sees them off the centres of pixels, so no rim meets one.
PointBuffer trial_points(float nearest) {
  PointBuffer buffer;
  buffer.format.wide = true;
  buffer.count = kTrialPoints;
  buffer.memory = Pages(buffer.format.bytes_for(kTrialPoints));
  for (std::uint32_t i = 0; i < kTrialPoints; ++i) {
    const std::uint32_t hash = i * 0x9E3779B9;
    const float depth = nearest + 2 * static_cast<float>(i * 1009 % kTrialPoints) / kTrialPoints;
    const auto across = [&](std::uint32_t bits, float offset) {
      return (2 * (static_cast<float>(bits % kTrialSide) + offset) / kTrialSide - 1) * depth;
    };
    auto& block = buffer.memory.as<PointBlock<float>>()[i / kBlockPoints];
    block.axes[0][i % kBlockPoints] = across(hash >> 26, 0.7F);
    block.axes[1][i % kBlockPoints] = across(hash >> 20, 0.8F);
    block.axes[2][i % kBlockPoints] = -depth;
    block.looks[i % kBlockPoints] = (hash & 0xFFFFFF) | PointLook{kSpacingOfUnit} << 24;
  }
  const float farthest = nearest + 2;
  std::fill_n(buffer.bounds(), buffer.block_count(),
              BlockBounds{{-farthest, -farthest, -farthest}, {farthest, farthest, -nearest}, 1});
  return buffer;
}

std::vector<std::uint8_t> trial_picture(Renderer& renderer) {
  std::array buffers = {trial_points(4), trial_points(3.0001F)};
  if (DeviceMemory* memory = renderer.memory()) {
    memory->set_ceiling(2 * buffers[0].memory.size());
    for (Buffer& buffer : buffers) memory->move_in(buffer);
  }
  std::vector<std::uint8_t> pixels(std::size_t{3} * kTrialSide * kTrialSide);
  renderer.draw(
      Camera::looking({0, 0, 0}, {0, 0, -1}, {0, 1, 0}, std::numbers::pi / 2, kTrialSide,
                      kTrialSide),
      {.layers = {{.point_size = 3}, {.blend = Blend::normal, .opacity = 0.5, .point_size = 6}}},
      {{{.buffer = &buffers.front(), .layer = 0}, {.buffer = &buffers.back(), .layer = 1}}},
      pixels);
  return pixels;
}

}  // namespace

bool draws_as_the_cpu_does(Renderer& renderer) {
  constexpr double kMostMeanSquare = 255.0 * 255 / 1e4;  // 40 dB
  const std::vector<std::uint8_t> expected = trial_picture(*make_cpu_renderer(1));
  const std::vector<std::uint8_t> drawn = trial_picture(renderer);
  const double squares =
      std::inner_product(expected.begin(), expected.end(), drawn.begin(), 0.0, std::plus(),
                         [](int a, int b) { return (a - b) * (a - b); });
  return squares <= kMostMeanSquare * static_cast<double>(expected.size());
}

}  // namespace lodestream::render::gpu
