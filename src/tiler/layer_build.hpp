#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "store/layer_writer.hpp"
#include "tiler/dimensions.hpp"
#include "tiler/lattice.hpp"

namespace lodestream::tiler {

/// What the threads that build a layer share. Past `learn`, members may be called from any of them.
class LayerBuild {
 public:
  /// `name` is what messages call the source.
  LayerBuild(const zarr::Destination& destination, store::LayerManifest layer,
             const Lattice& layer_lattice, std::string name);

  [[nodiscard]] const Schema& schema() const { return writer.manifest().schema; }
  [[nodiscard]] std::size_t capacity() const { return writer.manifest().capacity; }

  /// Takes in what only reading all of `source` tells. It gave `count` records.
  void learn(const RecordSource& source, std::uint64_t count);
  /// Sources number their texts as they meet them. This numbers them in their natural order.
  void renumber_labels(std::byte* records, std::size_t count) const;

  /// Throws if so many slices are more than a layer can have.
  void require_room_for(std::size_t slices) const;
  /// `record` is one of the slice's.
  void add_slice(const std::byte* record, std::uint32_t root);
  /// Keeps a fair share of a leaf's points.
  void add_to_sample(store::PointsView leaf);

  [[nodiscard]] store::LayerManifest finish(const RecordSource& source);

  /// Whether the time of tracks was judged discrete. It makes no slices all the same.
  const bool tracks_have_steps;
  store::LayerWriter writer;
  const Lattice lattice;
  /// The fields that make up the coordinates of a slice.
  const std::vector<const Field*> slicing;
  /// That of all the input, or 0 if its files differ: numbers on unlike scales have no mean.
  std::uint8_t color_depth = 0;

 private:
  struct Renumbering {
    std::uint32_t offset;
    std::vector<std::uint32_t> numbers;
  };

  std::string name_;
  std::uint64_t sample_stride_ = 1;
  store::Labels labels_;
  std::vector<Renumbering> renumberings_;
  std::mutex mutex_;
  std::vector<store::SliceRoot> roots_;
  // Each is a record followed by its spacing byte.
  std::vector<std::string> sample_;
  std::string least_first_point_;  // of all leaves: the sample, should chance leave it empty
};

}  // namespace lodestream::tiler
