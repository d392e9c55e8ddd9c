// A Luxar store as some options show it.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "luxar/store.hpp"
#include "scene/box.hpp"
#include "scene/buffer.hpp"
#include "scene/colormap.hpp"

namespace lodestream::luxar {

/// A dimension of a store, as the scene has it.
struct SceneAxis {
  std::size_t index = 0;
  bool displayed = false;
  /// The scene steps through it, so that the longest window on it is known.
  bool stepped = false;
  /// If it is categorical: the store's number for each label of the scene, or -1.
  std::vector<double> categories{};
};

/// What all layers of a store share.
struct StoreStyle {
  std::shared_ptr<const Store> store;
  std::vector<SceneAxis> axes;  ///< by the store's dimension
  /// The dimensions that buffers have as their coordinates. One that is absent is 0.
  std::array<std::optional<std::size_t>, 3> columns;
  double spacing_unit = 1;
};

/// A number for each vertex.
struct Attribute {
  /// If null, it is the coordinate on `dimension`, after the node's transforms.
  Channel Geometry::* array = nullptr;
  std::size_t dimension = 0;
};

struct Filter {
  Attribute attribute;
  std::vector<Range> ranges;  ///< the value must lie in one
};

/// Colours that stand for the values of an attribute.
struct Mapping {
  Attribute attribute;
  std::shared_ptr<const Colormap> map;
  Range window{};
};

struct LeafStyle {
  const Node* node = nullptr;
  /// From `StoreStyle::columns`.
  glm::dmat4 to_world{1};

  // The rest is for leaves.
  bool shown = true;
  std::shared_ptr<const LayerLook> look{};
  /// It is multiplied into the elements.
  float opacity = 1;
  /// Linear, and in place of all other colours.
  std::optional<std::array<float, 3>> color{};
  std::optional<Mapping> mapping{};
  std::vector<Filter> filters{};
};

/// The box of `extents` in these columns; empty if they are unknown or unusable.
[[nodiscard]] Box box_of(const Extents& extents,
                         const std::array<std::optional<std::size_t>, 3>& columns,
                         const glm::dmat4& map);

/// The store's own displayed dimensions, as columns.
[[nodiscard]] std::array<std::optional<std::size_t>, 3> displayed_columns(const Store& store);

}  // namespace lodestream::luxar
