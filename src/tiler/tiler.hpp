#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

#include "lodestream/monitor.hpp"
#include "scene/record_source.hpp"
#include "store/manifest.hpp"
#include "zarr/array_writer.hpp"

namespace lodestream::tiler {

struct Settings {
  /// Bytes to work in. What does not fit goes through files in `scratch`.
  std::uint64_t memory = std::uint64_t{1} << 30;
  /// At most this many, and fewer if `memory` does not go round; 0 for one a core.
  unsigned threads = 0;
  /// An existing folder for temporary files.
  std::filesystem::path scratch;
  /// The most points in a node, a power of two from 256; 0 chooses by the size of a record.
  std::uint32_t node_capacity = 0;
  /// What messages call the source.
  std::string name{};
  /// Multiplies the stretch of the source.
  glm::dvec3 scale{1};
  /// The kinds of dimensions, by name, where they are not to be judged from their values.
  std::map<std::string, DimensionKind> kinds{};
  /// Whether the source is cheap to read and cannot change, so that it may be read more than once.
  bool may_read_again = false;
};

/// Builds a level-of-detail tree for each slice of `source`, as a layer at `destination`. The tree
/// and its points are the same for any `memory` and `threads`.
[[nodiscard]] store::LayerManifest build_layer(const RecordSource& source,
                                               const zarr::Destination& destination,
                                               const Settings& settings, Monitor& monitor);

}  // namespace lodestream::tiler
