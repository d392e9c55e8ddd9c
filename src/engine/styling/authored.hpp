// Stores that come with their own hierarchy, look and camera, and are read as they are.
#pragma once

#include "engine/styling/styling.hpp"

namespace lodestream::engine {

/// What one source takes from a store.
struct AuthoredPart {
  /// As they hold for this source.
  ViewOptions options;
  /// The user's, in the store's displayed coordinates.
  glm::dmat4 transform;
  /// A layer, which is shown even if the store hides it. Absent: all, as the store has them.
  std::optional<std::size_t> only;
};

struct AuthoredRequest {
  /// At least one.
  std::span<const AuthoredPart> parts;
  const Dimensions& dimensions;
  const Layout& layout;
  double spacing_unit;
};

struct AuthoredStyle {
  /// One of both for each layer of each part.
  std::vector<std::shared_ptr<const stream::Feed>> feeds;
  std::vector<LayerOptions> looks;
  /// What a camera should frame, in the world.
  Box box;
  Opening opening;
  Grade grade;
  std::vector<output::ColorKey> color_keys;
};

/// All that the engine needs to know of such a store. Calls may run together.
class AuthoredScene {
 public:
  virtual ~AuthoredScene() = default;

  /// At least one. Their `source` is left at 0.
  [[nodiscard]] virtual std::vector<LayerInfo> layers() const = 0;
  /// Whether its author has left a layer visible.
  [[nodiscard]] virtual bool shows(std::size_t layer) const = 0;
  /// The two or three of the position come first.
  [[nodiscard]] virtual std::vector<Dimension> dimensions() const = 0;
  /// As `Scene::validate`.
  virtual void validate(Monitor& monitor) const = 0;
  [[nodiscard]] virtual AuthoredStyle style(const AuthoredRequest& request) const = 0;
};

/// The store of each run of sources that share one.
[[nodiscard]] std::vector<const AuthoredScene*> stores_of(const Scene::Data& scene);

/// Adds the authored stores of `scene` to `styling`, which has its native layers.
void style_authored(const Scene::Data& scene, const Dimensions& dimensions, const Layout& layout,
                    const ViewOptions& options, Styling& styling);

}  // namespace lodestream::engine
