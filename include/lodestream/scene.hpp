#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "lodestream/build.hpp"

namespace lodestream {

struct LayerInfo {
  std::string name;
  std::string kind;           ///< one of `kElementKindNames`
  std::uint64_t count = 0;    ///< elements at the finest level
  std::uint64_t dropped = 0;  ///< elements of the input that had no usable position
  std::uint32_t levels = 0;
  Bounds bounds;  ///< measured from the elements, never taken from a header
  std::vector<std::string> attributes;
  std::string crs;  ///< WKT or `EPSG:n`; empty if unknown
};

struct DimensionInfo {
  std::string name;
  std::string unit;  ///< empty if unknown
  DimensionKind kind = DimensionKind::continuous;
  bool displayed = false;  ///< unless a view chooses other axes
  Range range{};
  std::vector<double> steps;  ///< none if continuous
  std::vector<std::string> labels;
};

/// Layers in shared coordinates. A scene never changes: copies share it, and so may threads.
/// Bad input throws `Error`.
class Scene {
 public:
  /// Each source is a store, an input file or a folder of them, and becomes a layer. Input is built
  /// with `options` into the user's cache, unless it is there already and has not changed.
  /// With `options.sequence`, all the inputs are the steps of one layer.
  [[nodiscard]] static Scene open(std::span<const std::filesystem::path> sources,
                                  const BuildOptions& options, Monitor& monitor);
  /// Opens a store, and nothing else.
  [[nodiscard]] static Scene open_store(const std::filesystem::path& store);

  [[nodiscard]] std::vector<LayerInfo> layers() const;
  /// Those of the position, then each further one of any layer.
  [[nodiscard]] std::vector<DimensionInfo> dimensions() const;

  /// Reads everything, and throws for the first fault in structure, level errors or checksums.
  void validate(unsigned threads, Monitor& monitor) const;

  /// Writes the finest level of the only layer, exactly as it was read, to a .las, .laz, .csv or
  /// .ply file, which appears whole or not at all.
  void export_to(const std::filesystem::path& output, bool overwrite, unsigned threads,
                 Monitor& monitor) const;
  /// Throws now whatever `export_to` would throw because of `output`.
  static void check_export(const std::filesystem::path& output, bool overwrite);

  /// For the engine's own use.
  struct Data;
  explicit Scene(std::shared_ptr<const Data> data) : data_(std::move(data)) {}
  [[nodiscard]] const Data& data() const { return *data_; }

 private:
  std::shared_ptr<const Data> data_;
};

}  // namespace lodestream
