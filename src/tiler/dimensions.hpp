#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "store/manifest.hpp"

namespace lodestream::tiler {

/// The dimensions of `schema`, without their ranges. Text is categorical. Unless `stated` says
/// otherwise, numbers are discrete if those in `sample` are whole, evenly spaced or often repeated,
/// and do not change along the edges of a file of lines.
[[nodiscard]] std::vector<store::Dimension> judge_dimensions(
    const Schema& schema, std::span<const std::byte> sample,
    const std::map<std::string, DimensionKind>& stated);

/// Sets `coordinates` to the stored numbers of `fields` in `record`, and says whether any changed.
inline bool read_slice(std::span<const Field* const> fields, const std::byte* record,
                       std::span<double> coordinates) {
  bool changed = false;
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const double value = fields[i]->read(record);
    changed |= value != coordinates[i];
    coordinates[i] = value;
  }
  return changed;
}

/// The number of slices that `sample` has points of.
[[nodiscard]] std::size_t count_slices(const store::LayerManifest& layer,
                                       std::span<const std::byte> sample);

}  // namespace lodestream::tiler
