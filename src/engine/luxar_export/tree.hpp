// The groups of an export, from when their arrays are written until they have their places.
#pragma once

#include <filesystem>
#include <vector>

#include "engine/luxar_export/json.hpp"
#include "engine/luxar_export/plan.hpp"
#include "zarr/array_writer.hpp"

namespace lodestream::engine::luxar_export {

/// A box in all columns. It starts empty.
struct Extent {
  std::vector<double> min;
  std::vector<double> max;

  void add(const Extent& other);
  [[nodiscard]] Json describe() const {
    return {{"min", Json::list(min)}, {"max", Json::list(max)}};
  }
};

struct Group {
  enum class Kind : std::uint8_t { leaf, levels, partition };

  Kind kind = Kind::leaf;
  Json attributes{};
  Extent extent{};
  std::vector<Group> children{};
  /// Of a leaf: where its arrays lie meanwhile, and the metadata of each.
  std::filesystem::path folder{};
  std::vector<std::pair<std::string, Json>> arrays{};
};

/// The groups of `region`, out of the leaves that were written for each cut of its plan. Nothing if
/// it is empty.
[[nodiscard]] std::optional<Group> assemble(const Region& region,
                                            std::span<std::vector<Group>> leaves_by_cut);

/// Moves groups to their places in a store, and collects its consolidated metadata.
class Hierarchy {
 public:
  explicit Hierarchy(zarr::Destination root);

  /// `type` is Luxar's name for its elements.
  void add_layer(const std::string& name, Group group, std::string_view type);
  /// Writes the root's metadata.
  void finish(Json attributes) const;

 private:
  void add(const std::string& path, Group& group, std::size_t index, std::string_view type,
           bool partitioned);

  zarr::Destination root_;
  std::vector<std::string> taken_;  // names, in lower case
  std::size_t layer_count_ = 0;
  Json index_;
};

}  // namespace lodestream::engine::luxar_export
