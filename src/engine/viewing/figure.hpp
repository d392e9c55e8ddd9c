#pragma once

#include <span>
#include <string>

#include "engine/styling/styling.hpp"
#include "output/overlay.hpp"
#include "scene/camera.hpp"

namespace lodestream::engine {

/// Decides what the scale bar, the colour bars and the time stamp say, and draws them.
class Figure {
 public:
  /// The arguments must outlive this.
  Figure(const Dimensions& dimensions, const Layout& layout, const Styling& styling,
         const ViewOptions& options, Monitor& monitor);

  /// The scale bar keeps its length for as long as that suits, so it must see every camera of a
  /// movie, drawn or not.
  void follow(const Camera& camera);
  void draw(const Camera& camera, const Position& position, std::span<std::uint8_t> pixels);

 private:
  void choose_unit(Monitor& monitor);
  [[nodiscard]] double pixels_per_unit(const Camera& camera) const;
  [[nodiscard]] std::string stamp(std::size_t index, const Window& window) const;

  const Dimensions& dimensions_;
  const Layout& layout_;
  const Styling& styling_;
  const ViewOptions& options_;
  output::Overlay overlay_;
  std::vector<int> decimals_;  // by dimension
  std::string unit_;
  double world_per_unit_ = 1;
  double length_ = 0;  // of the scale bar, in `unit_`
};

}  // namespace lodestream::engine
