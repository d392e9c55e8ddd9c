#pragma once

#include "stream/styled_layer.hpp"

namespace lodestream::stream {

/// A number at the start and at the end of some segments.
using AtEnds = std::array<std::vector<double>, 2>;

/// What the filters and the clip box of a layer leave of the segments of a node.
class ShownSegments {
 public:
  /// All three must outlive this.
  ShownSegments(const StyledLayer& style, const store::Node& node, ValueReader& reader);

  /// Of the segments of which anything is left, rising.
  [[nodiscard]] std::vector<std::uint32_t> indices() const;
  /// Whether whatever leads up to segment `index` is gone.
  [[nodiscard]] bool is_cut_off(std::size_t index) const {
    return !parts_.empty() && parts_[index].cut_off;
  }
  /// For each segment of the node, at the ends of what is left of it, in the user's units. Labels
  /// are not blended.
  [[nodiscard]] AtEnds values(const Channel& channel) const;
  /// The same on an axis of the world.
  [[nodiscard]] AtEnds coordinates(std::size_t axis) const;

 private:
  // Shares of the way along a segment.
  struct Part {
    double from = 0;
    double to = 1;
    bool cut_off = false;
  };

  [[nodiscard]] Channel at_end(Channel channel) const;
  [[nodiscard]] AtEnds whole_values(const Channel& channel) const;
  void apply(const Filter& filter, bool is_clip);

  const StyledLayer& style_;
  const store::Node& node_;
  ValueReader& reader_;
  std::vector<Part> parts_;  // none if all is shown
};

}  // namespace lodestream::stream
