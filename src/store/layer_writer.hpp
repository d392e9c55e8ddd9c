#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <mutex>
#include <span>
#include <vector>

#include "base/pages.hpp"
#include "scene/record_source.hpp"
#include "store/manifest.hpp"
#include "zarr/array_writer.hpp"
#include "zarr/chunk_codec.hpp"

namespace lodestream::store {

/// Some points: their records, and a spacing byte for each.
struct PointsView {
  const std::byte* records;
  std::span<const std::uint8_t> spacings;
};

/// Writes one layer, node by node from the leaves up.
class LayerWriter {
 public:
  /// What one thread needs to add nodes.
  class Workspace {
   public:
    explicit Workspace(const LayerManifest& layer);

   private:
    friend LayerWriter;
    Pages planes_;  // one for each byte of a record, and a spare
    zarr::ChunkCodec codec_;
  };

  /// `layer` gives the name, schema, count, capacity and spacing unit; `finish` adds the rest.
  LayerWriter(zarr::Destination destination, LayerManifest layer);

  [[nodiscard]] const LayerManifest& manifest() const { return layer_; }

  void set_color_depths(std::vector<std::uint8_t> depths) {
    layer_.color_depths = std::move(depths);
  }

  /// These write a node and return its handle. Calls with different workspaces may run together.
  std::uint32_t add_leaf(PointsView points, const Box& bounds, Workspace& workspace);
  std::uint32_t add_parent(PointsView points, double error, std::vector<std::uint32_t> children,
                           Workspace& workspace);

  /// Writes the node table of the tree below `root`, and all that is left.
  [[nodiscard]] LayerManifest finish(std::uint32_t root, PointsView sample,
                                     const FormatHeader& header);

 private:
  struct Entry {
    Node node;
    std::vector<std::uint32_t> children;
  };

  std::uint32_t write_slot(PointsView points, Workspace& workspace);
  std::uint32_t add(Entry entry);
  [[nodiscard]] std::vector<Node> breadth_first(std::uint32_t root);
  void write_whole(const ArraySpec& array, std::span<const std::byte> values,
                   zarr::ChunkCodec& codec) const;

  zarr::Destination destination_;
  LayerManifest layer_;
  std::deque<zarr::ArrayWriter> arrays_;  // the fields, then the spacing
  std::atomic<std::uint32_t> slots_used_ = 0;
  std::mutex mutex_;
  std::deque<Entry> entries_;
};

}  // namespace lodestream::store
