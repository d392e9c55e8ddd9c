#pragma once

#include <memory>

#include "stream/styled_layer.hpp"

namespace lodestream::stream {

/// Where some elements are in the world, and the values that colour them.
struct Sketch {
  std::vector<glm::dvec3> places;
  std::vector<double> values;
};

/// All that streaming needs to know of a kind of element. Calls may run together.
class NodeLoader {
 public:
  virtual ~NodeLoader() = default;

  /// The most memory that `load` will give the buffer of `node`. It reads nothing.
  [[nodiscard]] virtual std::size_t bytes_for(const StyledLayer& style,
                                              const store::Node& node) const = 0;

  /// Reads the elements of `node` that are shown; null if none is. The buffer's origin and basis
  /// leave out the layer's transform.
  [[nodiscard]] virtual std::unique_ptr<Buffer> load(const StyledLayer& style,
                                                     const store::Node& node,
                                                     ValueReader& reader) const = 0;

  /// The centres or vertices of the elements at `indices` of `node`, which may be the sample, and
  /// their finite values of `style.channel`. The places leave out the layer's transform.
  [[nodiscard]] virtual Sketch sketch(const StyledLayer& style, const store::Node& node,
                                      std::span<const std::uint32_t> indices,
                                      ValueReader& reader) const;
};

[[nodiscard]] std::shared_ptr<const NodeLoader> make_point_loader();
[[nodiscard]] std::shared_ptr<const NodeLoader> make_splat_loader();

}  // namespace lodestream::stream
