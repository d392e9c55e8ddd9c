#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "lod/geometry.hpp"

namespace lodestream::lod {

using NodeIndex = std::uint32_t;

inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

/// Where a box lies, from the outside in.
enum class Zone : std::uint8_t {
  unmeasured,
  culled,
  fringe,  ///< A part only just culled. It keeps its place in the budget, or a shake would move it.
  margin,  ///< Off screen but switched on. What is not a part is never further out than this.
  on_screen,
};

/// The world boxes of a node: for the frustum, for the metric, and for culling it as a part.
struct Boxes {
  Box full, robust, part;
};

/// The metrics over which a pick stands: low <= metric < high. NaN leaves an end open.
struct Band {
  double low = kNaN;
  double high = kNaN;
};

/// The nodes that a view measures every frame, laid out for SIMD. A sweep reports only those that
/// have changed zone or left their band, so that the rest cost no scalar work.
class WatchList {
 public:
  /// What all nodes of a list have in common, so that the kernel does not branch per lane.
  struct Traits {
    Selector selector = Selector::footprint;
    bool parts = false;
    bool distinct_boxes = false;  ///< Otherwise the full box stands for all three.
  };

  static constexpr std::size_t kLanes = 8;
  using Column = std::array<double, kLanes>;
  struct alignas(64) BoxColumns {
    std::array<Column, 3> min, max;
  };
  struct alignas(64) Block {
    BoxColumns full;
    Column low, high, zone, metric;
  };
  struct OtherBoxes {
    BoxColumns robust, part;
  };

  explicit WatchList(Traits traits) : traits_(traits) {}

  /// Returns the new entry's slot.
  std::uint32_t add(NodeIndex node, const Boxes& boxes, Zone zone);
  /// Moves the last entry into `slot`, and returns its node.
  NodeIndex remove(std::uint32_t slot);
  void clear();

  /// Measures every entry, and appends the nodes that need a new pick.
  void sweep(const Lens& lens, std::vector<NodeIndex>& changed);
  /// The same for the entries added since the last sweep. None may have been removed meanwhile.
  void sweep_added(const Lens& lens, std::vector<NodeIndex>& changed);

  [[nodiscard]] Zone zone(std::uint32_t slot) const {
    return static_cast<Zone>(static_cast<int>(blocks_[slot / kLanes].zone[slot % kLanes]));
  }
  [[nodiscard]] double metric(std::uint32_t slot) const {
    return blocks_[slot / kLanes].metric[slot % kLanes];
  }
  /// The metric that another lens gives the entry.
  [[nodiscard]] double metric_through(const Lens& lens, std::uint32_t slot);
  [[nodiscard]] Box full_box(std::uint32_t slot) const;
  void set_band(std::uint32_t slot, Band band) {
    blocks_[slot / kLanes].low[slot % kLanes] = band.low;
    blocks_[slot / kLanes].high[slot % kLanes] = band.high;
  }

  /// What the kernel is given: the entries from `first` on.
  struct Run {
    Traits traits;
    Block* blocks;
    const OtherBoxes* others;
    const NodeIndex* nodes;
    std::size_t first, end;
  };

 private:
  Traits traits_;
  std::vector<Block> blocks_;
  std::vector<OtherBoxes> others_;
  std::vector<NodeIndex> nodes_, ignored_;
  std::size_t swept_ = 0;
};

}  // namespace lodestream::lod
