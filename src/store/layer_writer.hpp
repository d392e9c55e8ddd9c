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
  /// Of coarse elements: `LayerManifest::weight_count` numbers each.
  const float* weights = nullptr;
};

/// The root of a finished tree.
struct SliceRoot {
  std::vector<double> coordinates;
  std::uint32_t node;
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
    std::vector<float> weights_;
    zarr::ChunkCodec codec_;
  };

  struct Entry {
    Node node;
    std::vector<std::uint32_t> children;
  };

  /// What one of the processes that share a layer has written. It numbers its shards from 0, and
  /// they get their places in the layer when the piece is absorbed.
  struct Piece {
    std::deque<Entry> entries;
    std::uint32_t absorbed = 0;  ///< so many entries, at the front, are from other pieces
    std::uint32_t shards = 0;
    std::vector<Dimension> dimensions;
    double max_radius = 0;
  };

  /// `layer` gives the schema, dimensions, capacity and spacing unit, and estimates of the count
  /// and the number of slices. `finish` measures the rest.
  LayerWriter(zarr::Destination destination, LayerManifest layer);

  [[nodiscard]] const LayerManifest& manifest() const { return layer_; }

  /// Writes a node and returns its handle. `node` gives its error and reach, and the bounds of a
  /// leaf. Calls with different workspaces may run together.
  std::uint32_t add_node(PointsView points, Node node, std::vector<std::uint32_t> children,
                         Workspace& workspace);

  /// Takes over the nodes of `piece`, whose shards will be those from `first_shard` on. Returns
  /// what to add to its handles. Only before the first `add_node`, like `start_at`.
  std::uint32_t absorb(Piece piece, std::uint32_t first_shard);
  /// Leaves the shards before `shard` to pieces.
  void start_at(std::uint32_t shard);
  /// Instead of `finish`, for a writer of a piece.
  [[nodiscard]] Piece finish_piece();

  /// Writes the node table of the trees below `roots`, and all that is left.
  [[nodiscard]] LayerManifest finish(std::vector<SliceRoot> roots, PointsView sample,
                                     const FormatHeader& header, const Labels& labels);

 private:
  std::uint32_t write_slot(PointsView points, Workspace& workspace);
  [[nodiscard]] std::vector<Node> breadth_first(std::span<const SliceRoot> roots);
  void measure(const std::byte* records, std::size_t count);
  void write_slices(std::span<const SliceRoot> roots, std::span<const Node> nodes,
                    zarr::ChunkCodec& codec);
  void write_whole(const ArraySpec& array, std::span<const std::byte> values,
                   zarr::ChunkCodec& codec) const;

  zarr::Destination destination_;
  LayerManifest layer_;
  std::deque<zarr::ArrayWriter> arrays_;  // the fields, the spacing and the weight
  std::atomic<std::uint32_t> slots_used_ = 0;
  std::mutex mutex_;
  std::deque<Entry> entries_;
  std::uint32_t absorbed_ = 0;
};

/// Moves the `count` shards of a piece of `layer` from its folder into that of the whole, as those
/// from `first_shard` on. A move that was interrupted may be made again.
void move_shards(const LayerManifest& layer, const std::filesystem::path& piece,
                 std::uint32_t count, const zarr::Destination& whole, std::uint32_t first_shard);

}  // namespace lodestream::store
