#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "scene/record_source.hpp"
#include "store/manifest.hpp"
#include "zarr/array_reader.hpp"

namespace lodestream::store {

/// Reads one layer of a native store. Nothing is read until it is asked for.
/// Calls may run together, each with its own codec. Damage throws `Error`.
class Layer {
 public:
  Layer(std::shared_ptr<const zarr::Storage> storage, std::size_t index, LayerManifest manifest);

  [[nodiscard]] const LayerManifest& manifest() const { return manifest_; }
  [[nodiscard]] const Schema& schema() const { return manifest_.schema; }
  /// How messages name the layer.
  [[nodiscard]] std::string location() const { return storage_->name_of(path_); }

  /// See `zarr::Storage::keep_open`.
  [[nodiscard]] std::shared_ptr<const void> keep_open() const { return storage_->keep_open(); }

  /// A row of the node table, whose page is read if need be. @pre `id < manifest().node_count`
  [[nodiscard]] Node node(std::uint32_t id) const;
  /// Whether `node(id)` would return without reading.
  [[nodiscard]] bool has_node(std::uint32_t id) const;
  /// Read when first asked for, like `labels`.
  [[nodiscard]] const std::vector<Slice>& slices() const;
  /// What `slices` gives, read afresh even where the manifest leaves no doubt.
  [[nodiscard]] std::vector<Slice> read_slices() const;
  /// The texts of a categorical field, by stored number.
  [[nodiscard]] const std::vector<std::string>& labels(const Field& field) const;
  /// The layer's sample, as though it were a leaf, but without bounds.
  [[nodiscard]] Node sample() const;

  /// Fills `values` with one component of `field`, in its own type, for each point of `node`.
  void read_field(const Node& node, const Field& field, std::uint32_t component, void* values,
                  zarr::ChunkCodec& codec) const;
  void read_spacings(const Node& node, std::uint8_t* spacings, zarr::ChunkCodec& codec) const;
  /// @pre `node` has children.
  void read_weights(const Node& node, std::uint32_t component, float* weights,
                    zarr::ChunkCodec& codec) const;
  /// The points of `node` as the records that they came from.
  [[nodiscard]] std::vector<std::byte> read_records(const Node& node,
                                                    zarr::ChunkCodec& codec) const;
  [[nodiscard]] FormatHeader read_header() const;
  /// Some of the header's bytes. Any past its end are damage.
  [[nodiscard]] std::vector<std::byte> read_header(std::uint64_t start, std::uint64_t size) const;

  /// Throws unless every array's own metadata agrees with the manifest.
  void check_metadata() const;

  /// The members from here on do nothing unless the storage is remote. This one starts to fetch
  /// the top of the node table and the indices that the first picture needs, and does not wait.
  void prefetch_index() const;
  /// Says that loads will read `field`, or the weights.
  void expect(const Field& field) const;
  void expect_weights() const { in_use_.back() = true; }
  /// Starts to fetch what `nodes` have in the arrays that are expected or have been read so far.
  void prefetch(std::span<const Node> nodes) const;
  /// For one who reads all there is of `count` nodes in turn, and has come to the one `at`.
  void prefetch_scan(std::size_t at, std::size_t count,
                     const std::function<std::uint32_t(std::size_t)>& id_at) const;
  /// How many nodes are worth loading at once, however few the cores.
  [[nodiscard]] unsigned useful_loads() const;

 private:
  [[nodiscard]] bool is_usually_read(std::size_t array) const;
  void prefetch_arrays(std::span<const Node> nodes,
                       const std::function<bool(std::size_t)>& wanted) const;
  [[nodiscard]] const zarr::ArrayReader& about_to_read(std::size_t array, const Node& node,
                                                       std::uint32_t component) const;
  [[nodiscard]] std::vector<Node> read_page(std::uint32_t page) const;
  [[nodiscard]] zarr::ArrayReader open(const ArraySpec& array) const;
  void read_whole(const ArraySpec& array, std::span<std::byte> values) const;

  std::shared_ptr<const zarr::Storage> storage_;
  std::string path_;
  LayerManifest manifest_;
  std::vector<std::unique_ptr<zarr::ArrayReader>>
      arrays_;                                     // the fields, the spacing and the weight
  mutable std::vector<std::atomic<bool>> in_use_;  // of `arrays_`
  std::vector<std::unique_ptr<zarr::ArrayReader>> columns_;
  mutable std::mutex mutex_;
  mutable std::unordered_map<std::uint32_t, std::vector<Node>> pages_;
  mutable std::vector<Slice> slices_;
  mutable std::optional<Labels> labels_;
};

/// Opens the layers of a store, with one read, and starts to fetch their indices.
[[nodiscard]] std::vector<std::shared_ptr<const Layer>> open_layers(
    const std::shared_ptr<const zarr::Storage>& storage);

}  // namespace lodestream::store
