// Turning the buffers that we draw into Luxar's arrays, so that its viewer draws much the same.
#pragma once

#include <functional>
#include <map>
#include <mutex>

#include "engine/luxar_export/columns.hpp"
#include "engine/luxar_export/leaf.hpp"
#include "engine/styling/styling.hpp"
#include "scene/mesh_buffer.hpp"

namespace lodestream::engine::luxar_export {

/// Sizes in pixels hold in the opening view, in a window of this height.
inline constexpr int kOpeningRows = 1080;

/// The image files of a mesh's textures, each made once. Calls may run together.
class Images {
 public:
  [[nodiscard]] std::span<const std::byte> file(const Texture& texture, std::uint32_t level);

 private:
  struct Entry {
    std::once_flag made;
    std::vector<std::byte> file;
  };
  std::mutex mutex_;
  std::map<std::pair<const Texture*, std::uint32_t>, Entry> entries_;
};

/// All that the leaves of one layer share.
struct LayerExport {
  const stream::StyledLayer& style;
  const Styling& styling;
  const Dimensions& dimensions;
  std::size_t index;
  std::span<const HiddenColumn> hidden;
  /// The world length of a pixel in the opening view, at its target.
  double pixel;
  /// Positions count from here.
  glm::dvec3 origin;
  Images& images;

  [[nodiscard]] std::size_t columns() const { return 3 + hidden.size(); }
  /// Whether the layer shows at every value of `column`.
  [[nodiscard]] bool extends_along(const HiddenColumn& column) const;
};

/// The positions of some vertices of one buffer, as rows of all columns.
class Positions {
 public:
  /// The rows start with the coordinates of the node's slice.
  Positions(const LayerExport& layer, const store::Node& node, const Buffer& buffer,
            std::size_t count);

  /// From the buffer's coordinates.
  void set(std::size_t row, const glm::dvec3& coordinates) {
    const glm::vec3 local = origin_ + basis_ * coordinates;
    float* to = &values_[row * columns_];
    to[0] = local.x;
    to[1] = local.y;
    to[2] = local.z;
  }
  /// Sets a dimension of the scene to `value * scale + shift` for each of `plane`, if it has a
  /// column. `step` is the distance between their rows.
  void set_dimension(std::size_t dimension, const float* plane, double scale, double shift,
                     std::size_t first_row = 0, std::size_t step = 1);
  /// The same for the plane of a `Slab`.
  void set_slab(std::size_t slab, const float* plane, std::size_t first_row = 0,
                std::size_t step = 1);

  /// Moves each by no more than `tolerance`, to where its last bits are zero and take no room.
  void round(double tolerance);

  [[nodiscard]] std::span<const float> rows() const { return values_; }
  [[nodiscard]] std::span<const float> row(std::size_t index) const {
    return rows().subspan(index * columns_, columns_);
  }

 private:
  const LayerExport& layer_;
  std::size_t columns_;
  glm::dvec3 origin_;
  glm::dmat3 basis_;
  std::vector<float> values_;
};

/// What one thread keeps from cut to cut.
struct Tools {
  stream::ValueReader reader;
  zarr::ChunkCodec codec;
};

/// Called after each node of a cut.
using NodeDone = std::function<void(const store::Node&)>;

/// Writes what is shown of `cut` below `folder`, and returns the leaves: none if nothing is, and
/// for a mesh one for each texture.
[[nodiscard]] std::vector<Group> write_elements(const LayerExport& layer, const Cut& cut,
                                                const zarr::Destination& folder, Tools& tools,
                                                const NodeDone& done);
[[nodiscard]] std::vector<Group> write_mesh(const LayerExport& layer, const Cut& cut,
                                            const zarr::Destination& folder, Tools& tools,
                                            const NodeDone& done);

}  // namespace lodestream::engine::luxar_export
