#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "engine/options/values.hpp"
#include "engine/scene.hpp"
#include "lodestream/view_options.hpp"
#include "stream/point_values.hpp"

namespace lodestream::engine {

/// A dimension that some layers of a scene have. Layers share those of the position, and any other
/// of the same name. Values are in the user's units; a label counts as its index.
struct Dimension {
  std::string name;
  std::string unit;
  DimensionKind kind = DimensionKind::continuous;
  std::optional<int> position_axis{};
  stream::Interval range{};
  /// Unless continuous: rising. If they are evenly spaced, those without points are among them.
  std::vector<double> steps{};
  std::vector<std::string> labels{};
  /// If it is the time of any tracks: how far they reach back from a value.
  std::optional<double> trail{};
  /// No other layers have it.
  bool only_of_tracks = false;
  /// Where an author would have it cut at first.
  std::optional<double> opening{};

  /// The index of the step nearest to `value`.
  [[nodiscard]] std::size_t step_near(double value) const;
  /// How far outside a range a step still counts as in it: steps are often floats, and the ends of
  /// a range typed decimals.
  [[nodiscard]] double rounding() const;
};

/// A dimension as one layer has it.
struct LayerDimension {
  stream::Channel channel;
  /// Unless continuous: the value of each slice, and the different ones among them, rising.
  std::vector<double> of_slice{};
  std::vector<double> values{};
  /// How far from a value a slice still shows: half the step, or any distance if that is uneven.
  double tolerance = 0;
  /// For the time of tracks, in place of `of_slice`: the period of each slice, and the times that
  /// each period has.
  std::vector<std::size_t> period_of_slice{};
  std::vector<Range> periods{};
};

/// A window on each dimension of a scene.
using Position = std::vector<Window>;

class Dimensions {
 public:
  /// `trail` is as in `ViewOptions`.
  explicit Dimensions(const Scene::Data& scene, std::optional<double> trail = {});

  /// Those of the position come first.
  [[nodiscard]] const std::vector<Dimension>& all() const { return all_; }
  [[nodiscard]] const Dimension& operator[](std::size_t index) const { return all_[index]; }
  /// Null if the layer lacks the dimension.
  [[nodiscard]] const LayerDimension* in_layer(std::size_t layer, std::size_t dimension) const;

  /// Whether any native layer has the dimension.
  [[nodiscard]] bool is_native(std::size_t dimension) const;

  /// The index of the dimension of this name, in any case. @throws Error
  [[nodiscard]] std::size_t find(std::string_view name) const;
  /// Within the dimension's range. @throws Error if `value` lies wholly outside it.
  [[nodiscard]] Window window(std::size_t dimension, const Value& value) const;

 private:
  void add(std::size_t layer_index, const store::Layer& layer, const store::Dimension& own);
  void add_tracks(std::size_t layer_index, const store::Layer& layer);
  [[nodiscard]] std::size_t share(const Field& field, DimensionKind kind, stream::Interval range);
  void add_authored(const Dimension& own);
  void settle_steps(std::size_t dimension, const Scene::Data& scene);

  std::vector<Dimension> all_;
  std::vector<std::vector<std::optional<LayerDimension>>> by_layer_;
};

/// Which dimensions are displayed, and how they make up the world.
struct Layout {
  Layout(const Dimensions& dimensions, const Scene::Data& scene, const ViewOptions& options);

  [[nodiscard]] bool displays(std::size_t dimension) const;

  /// Two are displayed. The third axis, if there is one, only decides what is in front.
  bool flat = false;
  std::array<std::optional<std::size_t>, 3> axes;
  /// World coordinates are the user's times this.
  glm::dvec3 stretch{1};
  glm::dvec3 up{0, 0, 1};
  /// The continuous dimensions that are not displayed.
  std::vector<std::size_t> hidden;
};

}  // namespace lodestream::engine
