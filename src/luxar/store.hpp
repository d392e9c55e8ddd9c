#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <glm/mat4x4.hpp>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lodestream/types.hpp"
#include "luxar/geometry.hpp"
#include "zarr/storage.hpp"

namespace lodestream::luxar {

inline constexpr std::size_t kMaxDimensions = 256;

/// One column of every array of positions.
struct Dimension {
  std::string name;
  std::string unit;
  DimensionKind kind = DimensionKind::continuous;
  bool cyclic = false;
  Range range{0, 1};
  double step = 1;  ///< above 0; discrete stops lie at `range[0] + k * step`
  std::vector<std::string> categories;
  double opening = 0;  ///< where it is sliced at first, if it is hidden
};

/// What the author chose. Without a position, the camera frames the scene.
struct AuthoredCamera {
  std::optional<Vector> position;
  std::optional<Vector> target;
  std::optional<Vector> up;
  std::string target_node;  ///< a path or a last name; its centre outranks `target`
  std::string view_axis;    ///< "xy", "xz" or "yz": the axes that run right and up; or empty
  double fov = 47;          ///< vertical, in degrees
  bool orthographic = false;
  double zoom = 1;  ///< if orthographic
};

struct ViewerConfig {
  std::string title;
  AuthoredCamera camera;
  std::uint32_t background = 0;  ///< 0xRRGGBB in sRGB; it is tone-mapped with the rest
  std::string tone_mapping = "ACES";
  double exposure = 0;  ///< in stops
  double offset = 0;
  double gamma = 1;
};

/// A node's own settings, composed with those of its ancestors.
struct Appearance {
  double opacity = 1;
  double intensity = 1;
  double offset = 0;
  double gamma = 1;
  double absorption = 1;
  double display_gain = 1;     ///< multiplies the amplitudes of splats, but not for the colormap
  std::optional<Blend> blend;  ///< always set in a leaf
  std::string colormap;        ///< empty for none, or "custom" for `colormap_table`
  Channel colormap_table;      ///< 256 rows of 3 or 4 bytes
  bool mitred = true;
  double layer_order = 0;  ///< higher is drawn later
  bool visible = true;     ///< it and all its ancestors
};

/// From a node's values on one hidden dimension to the scene's.
struct AxisMap {
  double scale = 1;
  double offset = 0;
  /// If present, it replaces the two: value i becomes `(*permutation)[i]`.
  std::shared_ptr<const std::vector<std::uint32_t>> permutation;
};

struct MeshStyle {
  Lighting lighting = Lighting::flat;
  /// Stored normals count only if these are the displayed dimensions.
  std::vector<double> normal_dimensions;
  bool double_sided = true;
  double ambient = 0.25;
  double shade_exponent = 1.5;
  double specular = 0.12;
  double shininess = 24;
  double alpha_cutoff = 0.5;
  double slab_tolerance = 1;  ///< in steps of a hidden continuous dimension
};

struct Leaf {
  ElementKind kind = ElementKind::points;
  std::uint64_t count = 0;
  /// Disjoint, in the order of loading. A leaf without a ladder has one.
  std::vector<Geometry> increments;
  /// If it has a colormap and scalars or amplitudes: the values at the two ends of the map. They
  /// take the place of `intensity` and `offset`, and the map that of `colors`.
  std::optional<Range> window;
  std::vector<std::size_t> extended;  ///< dimensions on which it is never sliced
  double truncation_radius = 2.75;    ///< splats, in standard deviations
  MeshStyle mesh;
};

enum class NodeKind : std::uint8_t {
  group,      ///< All children are shown.
  partition,  ///< The same, and they are parts of one object that can be culled.
  levels,     ///< One child is shown. They go from coarse to fine.
  leaf,
};

enum class Selector : std::uint8_t { coverage, screen_area };

struct Node {
  std::string path;  ///< from the root, whose own is empty
  NodeKind kind = NodeKind::group;
  std::size_t parent = 0;  ///< the root is its own
  std::vector<std::size_t> children;
  bool is_layer = false;  ///< The author wants it listed as one.

  glm::dmat4 transform{1};  ///< of the displayed coordinates, to the parent's
  glm::dmat4 to_scene{1};
  /// To the scene, one for each dimension; null if none is mapped.
  std::shared_ptr<const std::vector<AxisMap>> axis_maps;
  Appearance appearance;
  Extents bounds;      ///< of the centres; the root's are in the scene's coordinates
  Extents lod_bounds;  ///< without outliers, and unchecked against `bounds`

  // As a level. Thresholds never fall from one level to the next.
  double threshold = 0;
  std::optional<double> quality;
  std::optional<double> reference_energy;

  // As a group of levels, mended where the store is wrong.
  Selector selector = Selector::coverage;
  std::size_t default_level = 0;
  std::string fault;  ///< the first thing that `validate` holds against it

  Leaf leaf;
};

/// All that a Luxar store says of itself. It has no geometry, only the channels to read it by.
struct Store {
  std::shared_ptr<const zarr::Storage> storage;
  std::string version;
  bool is_splat_tree = false;  ///< a `.gsplats.zarr`
  std::string citation;
  std::vector<Dimension> dimensions;
  std::vector<std::size_t> displayed;  ///< one to three dimensions: x, y and z
  ViewerConfig viewer;
  std::vector<Node> nodes;  ///< depth first, from the root
  /// For the user. What is not drawn is named in one of them.
  std::vector<std::string> warnings;
};

/// Whether `source` ends in `.luxar.zarr` or `.gsplats.zarr`, with or without `.zip`.
[[nodiscard]] bool has_luxar_name(const std::filesystem::path& source);

/// Reads the metadata, and checks every array's encoding and shape; no chunk is read. A caller that
/// has read the root's `zarr.json` can pass it in. @throws Error
[[nodiscard]] Store open_store(std::shared_ptr<const zarr::Storage> storage,
                               std::optional<std::string> root_document = {});

}  // namespace lodestream::luxar
