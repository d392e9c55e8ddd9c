#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lodestream/arrays.hpp"
#include "lodestream/scene.hpp"
#include "lodestream/view_options.hpp"

namespace lodestream {

/// Which elements to read. One is taken whole if its centre, or any one vertex, meets all of this.
struct ElementQuery {
  /// Among `Scene::layers`.
  std::size_t layer = 0;
  /// In the source's coordinates.
  std::optional<Bounds> box{};
  /// A value stands for the nearest step, or in a continuum for itself. A dimension that is not
  /// named is read whole.
  std::vector<Slice> slices{};
  std::vector<Where> where{};
  /// Of `LayerInfo::attributes`, beside the position. Absent: all.
  std::optional<std::vector<std::string>> attributes{};
  unsigned threads = 0;
};

/// The position or an attribute of some elements.
struct ElementValues {
  std::string name;
  /// As it was read, or a float where the store keeps it on a grid.
  NumberType type = NumberType::f64;
  /// Elements, vertices of each (2 of a segment, 3 of a triangle, else 1) and numbers of each.
  std::array<std::size_t, 3> shape{};
  std::vector<std::byte> data{};
  std::string unit{};
  /// If there are any, the numbers are indices into them.
  std::vector<std::string> labels{};
  /// The numbers of each vertex are the bytes of a text, padded with zeros.
  bool is_text = false;
};

/// The position and the attributes of the finest elements that `query` asks for, in the store's
/// order. Only the nodes that may hold any are read.
/// @throws Error, also for a Luxar store or if they would not fit in memory.
[[nodiscard]] std::vector<ElementValues> read_elements(const Scene& scene,
                                                       const ElementQuery& query, Monitor& monitor);

}  // namespace lodestream
