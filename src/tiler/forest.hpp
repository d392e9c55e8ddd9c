#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "base/pages.hpp"
#include "store/layer_writer.hpp"
#include "tiler/coarsener.hpp"
#include "tiler/layer_build.hpp"

namespace lodestream::tiler {

/// Grows a tree from the leaves up, as a recursive split of space unwinds: push the forests of the
/// two sides, then join them. A parent is made over the largest forest that can be thinned to one
/// node in a single step, so nodes are well filled whatever the data's density or dimension,
/// and no side of a forest skips a step.
class ForestStack {
 public:
  /// A forest has the points of this many full nodes at most.
  static constexpr std::size_t kMaxForestNodes = 8;

  /// `max_points` is the most that will be on the stack at once.
  ForestStack(LayerBuild& layer, std::size_t max_points);

  /// Room for a leaf on top. Fill its records and gaps, then call `push_leaf`.
  [[nodiscard]] OrderedPoints above_top(std::size_t count) const { return at(size_, count); }
  void push_leaf(std::size_t count);

  /// Makes one forest of the top two, which a plane of `level` parts.
  void join(Level level);

  /// The bytes that the points of the top forest take.
  [[nodiscard]] std::size_t top_size() const;
  /// Moves the top forest off the stack, to be given to `push` on any stack of the same tree. Its
  /// points go to `write` in a few pieces, each with its offset in them all.
  using Writer = std::function<void(std::size_t offset, std::span<const std::byte>)>;
  [[nodiscard]] Forest pop(const Writer& write);
  /// With `beneath`, the forest goes under the top one.
  using Reader = std::function<void(std::size_t offset, std::span<std::byte>)>;
  void push(Forest forest, const Reader& read, bool beneath = false);

  /// Makes a single node of the top forest, which is a whole slice, and hands it to the layer.
  void finish_slice();

 private:
  [[nodiscard]] OrderedPoints at(std::size_t first, std::size_t count) const;
  [[nodiscard]] Level parent_level(const OrderedPoints& points, Level above) const;
  [[nodiscard]] Forest* next_to_get_a_parent(Forest& lower, Forest& upper) const;
  void move_points(std::size_t from, std::size_t to);
  void give_parent(Forest& forest, std::size_t first);

  LayerBuild& layer_;
  std::unique_ptr<Coarsener> coarsener_;
  store::LayerWriter::Workspace workspace_;
  struct Column {
    Pages memory;
    std::size_t size;  // of one point's entry
  };
  std::array<Column, 4> columns_;  // those of `OrderedPoints`
  std::size_t size_ = 0;
  std::vector<Forest> forests_;
};

}  // namespace lodestream::tiler
