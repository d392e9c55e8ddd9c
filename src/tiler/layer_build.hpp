#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "store/layer_writer.hpp"
#include "tiler/dimensions.hpp"
#include "tiler/plan.hpp"

namespace lodestream::tiler {

/// Replaces each label number of `field` in `records` by what `change` makes of it.
template <class Change>
void change_labels(const Field& field, std::size_t record_size, std::span<std::byte> records,
                   const Change& change) {
  for (std::size_t at = field.offset; at < records.size(); at += record_size) {
    std::uint32_t number = 0;
    std::memcpy(&number, &records[at], sizeof number);
    number = change(number);
    std::memcpy(&records[at], &number, sizeof number);
  }
}

/// What the threads that build a layer share. Past `learn`, members may be called from any of them.
class LayerBuild {
 public:
  /// What one of the processes that share a build hands on.
  struct Piece {
    store::LayerWriter::Piece nodes;
    std::vector<store::SliceRoot> roots;
    std::vector<std::string> sample;
    std::string least_first_point;
  };

  /// `name` is what messages call the source.
  LayerBuild(const zarr::Destination& destination, const Plan& plan, std::string name);

  [[nodiscard]] const Schema& schema() const { return writer.manifest().schema; }
  [[nodiscard]] std::size_t capacity() const { return writer.manifest().capacity; }

  void learn(Findings found);
  /// The records of all the input.
  [[nodiscard]] std::uint64_t count() const { return found_.count; }
  /// Sources number their texts as they meet them. This numbers them in their natural order.
  void renumber_labels(std::byte* records, std::size_t count) const;

  /// Throws if so many slices are more than a layer can have.
  void require_room_for(std::size_t slices) const;
  /// `record` is one of the slice's.
  void add_slice(const std::byte* record, std::uint32_t root);
  /// Keeps a fair share of a leaf's points.
  void add_to_sample(store::PointsView leaf);

  /// As `LayerWriter::absorb`.
  std::uint32_t absorb(Piece piece, std::uint32_t first_shard);
  [[nodiscard]] Piece finish_piece();
  [[nodiscard]] store::LayerManifest finish(const FormatHeader& header);

  store::LayerWriter writer;
  const Lattice lattice;
  /// The fields that make up the coordinates of a slice.
  const std::vector<const Field*> slicing;
  /// That of all the input, or 0 if its files differ: numbers on unlike scales have no mean.
  std::uint8_t color_depth = 0;

 private:
  struct Renumbering {
    const Field* field;
    std::vector<std::uint32_t> numbers;
  };

  void note_first_point(const std::string& point);

  std::string name_;
  bool tracks_have_steps_;
  Findings found_;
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
