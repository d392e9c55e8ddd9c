#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "lodestream/build.hpp"

namespace lodestream {

struct ViewOptions;

/// Where a layer comes from.
struct Source {
  /// One store, or input files and folders of them, which merge.
  std::vector<std::filesystem::path> inputs{};
  /// Empty: after the input.
  std::string name{};
  /// How input is read, as in `BuildOptions`.
  std::vector<std::string> columns{};
  std::vector<std::string> dimensions{};
  std::string sequence{};
  Vector scale{1, 1, 1};
  std::string tracks{};
  std::optional<ElementKind> kind{};
  /// The name of the one layer to take from a Luxar store, even if the store hides it. Empty: all.
  std::string layer{};

  bool operator==(const Source&) const = default;
};

struct LayerInfo {
  std::string name;
  std::string kind;           ///< one of `kElementKindNames`
  std::uint64_t count = 0;    ///< elements at the finest level
  std::uint64_t dropped = 0;  ///< elements of the input that had no usable position
  std::uint32_t levels = 0;
  Bounds bounds;  ///< measured from the elements, never taken from a header
  std::vector<std::string> attributes;
  std::string crs;  ///< WKT or `EPSG:n`; empty if unknown
  /// The index of the source that it came from. Only a store can give several layers.
  std::size_t source = 0;
  Axis up = Axis::z;
  /// Of splats: the degree of their spherical harmonics, from 0 to 3.
  std::optional<int> harmonic_degree{};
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
  /// `gather_scene` says which input gets which option, and is the way to open scene files.
  [[nodiscard]] static Scene open(std::span<const std::filesystem::path> sources,
                                  const BuildOptions& options, Monitor& monitor);
  /// The same for sources that each say how they are read. `options` give only the memory, the
  /// threads and the up direction.
  [[nodiscard]] static Scene open_sources(std::span<const Source> sources,
                                          const BuildOptions& options, Monitor& monitor);
  /// Opens a store, and nothing else.
  [[nodiscard]] static Scene open_store(const std::filesystem::path& store);

  [[nodiscard]] std::vector<LayerInfo> layers() const;
  /// Those of the position, then each further one of any layer.
  [[nodiscard]] std::vector<DimensionInfo> dimensions() const;

  /// Reads everything, and throws for the first fault in structure, level errors or checksums.
  void validate(unsigned threads, Monitor& monitor) const;

  /// Writes the finest level of the only layer, exactly as it was read, to a .las, .laz, .csv or
  /// .ply file; or all layers, as they look by default, to a .luxar.zarr or .luxar.zarr.zip. The
  /// output appears whole or not at all.
  void export_to(const std::filesystem::path& output, bool overwrite, unsigned threads,
                 Monitor& monitor) const;
  /// Writes a Luxar store with the layers, transforms, colours and filters of `view`.
  /// @throws UsageError for any other output.
  void export_to(const std::filesystem::path& output, const ViewOptions& view, bool overwrite,
                 Monitor& monitor) const;
  /// Whether `output` is named as a Luxar store, which keeps several layers and their looks.
  [[nodiscard]] static bool exports_looks(const std::filesystem::path& output);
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
