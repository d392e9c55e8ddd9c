#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "scene/buffer.hpp"
#include "scene/camera.hpp"
#include "scene/device_memory.hpp"
#include "scene/grade.hpp"

namespace lodestream::render {

/// No finest point whose size is our guess is wider than this, in a picture of `height`.
[[nodiscard]] inline double widest_point(const LayerLook& layer, int height) {
  constexpr double kLeast = 16;
  constexpr double kShareOfHeight = 0.04;
  return layer.point_size.value_or(std::max(kLeast, kShareOfHeight * height));
}

/// How elements become pixels.
struct Look {
  /// By `DrawItem::layer`.
  std::vector<LayerLook> layers{};
  /// The world length that the radii of points count in.
  double spacing_unit = 1;
  /// For opaque points.
  bool eye_dome_lighting = true;
  std::array<std::uint8_t, 3> background{};
  /// Pixels have a fourth byte, for straight alpha, and no background.
  bool alpha = false;
  /// Multiplies the light of all layers that glow. At 1, the middle of a lone point has a light of
  /// its own colour.
  double glow_exposure = 1;
  /// How many pixels, each way, are averaged into one afterwards. Least sizes grow by it.
  int supersample = 1;
  /// For the hidden axes of the buffers.
  std::vector<Slab> slabs{};
  /// What is shown of each dimension of the scene, in the user's units.
  std::vector<Range> windows{};
  /// If present, everything is blended as linear light, and then graded.
  std::optional<Grade> grade{};

  /// The most that an element draws beyond what its node's box allows for, across, in pixels.
  [[nodiscard]] double widest_point(int height) const {
    double widest = 0;
    for (const LayerLook& layer : layers) {
      widest =
          std::max({widest, render::widest_point(layer, height), layer.line_width.value_or(0)});
    }
    return widest;
  }
};

/// A soft point fades out at this many times its radius.
inline constexpr double kGlowPerRadius = 2;

/// Fills its argument with a picture that has been started. Call it once at most.
using Developing = std::function<void(std::span<std::uint8_t>)>;

/// Used from one thread at a time. One that has a `memory` throws `DeviceFault` too.
class Renderer {
 public:
  virtual ~Renderer() = default;

  /// As reports name it.
  [[nodiscard]] virtual std::string_view device() const = 0;

  /// Where buffers must be moved before they are drawn; null if they can stay where they are.
  [[nodiscard]] virtual DeviceMemory* memory() { return nullptr; }

  /// Fills `pixels`, packed rows from the top, with the picture of `items`. The result does not
  /// depend on the number of threads, nor, if they are opaque, on their order.
  virtual void draw(const Camera& camera, const Look& look, std::span<const DrawItem> items,
                    std::span<std::uint8_t> pixels) = 0;

  /// The same in two steps. With a `memory`, the arguments may go and further pictures be started
  /// between them. Without, the second step does all the work.
  [[nodiscard]] virtual Developing start(const Camera& camera, const Look& look,
                                         std::span<const DrawItem> items) {
    return [=, this](std::span<std::uint8_t> pixels) { draw(camera, look, items, pixels); };
  }

  /// The light of each pixel that `items` reach, before tone mapping. @pre They all glow, and are
  /// where they were loaded.
  [[nodiscard]] virtual std::vector<double> measure_light(const Camera& camera, const Look& look,
                                                          std::span<const DrawItem> items) = 0;
};

/// Draws on `threads` threads, or on one a core if that is 0.
[[nodiscard]] std::unique_ptr<Renderer> make_cpu_renderer(unsigned threads);

/// Draws on the best GPU. `threads` cull. @throws Error, naming what is missing, if there is no
/// GPU, nor a driver that does a GPU's work in software.
[[nodiscard]] std::unique_ptr<Renderer> make_gpu_renderer(unsigned threads);

/// That of a GPU in hardware if there is one that works, and otherwise that of the CPU.
[[nodiscard]] std::unique_ptr<Renderer> make_best_renderer(unsigned threads);

}  // namespace lodestream::render
