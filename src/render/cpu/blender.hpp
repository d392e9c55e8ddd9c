#pragma once

#include <vector>

#include "render/cpu/develop.hpp"
#include "render/cpu/sprite_pile.hpp"

namespace lodestream::render {

/// Paints all that is not opaque, a tile at a time, in a memory that does not grow with the number
/// of elements. One for each thread.
class Blender {
 public:
  Blender();

  /// Paints `entries`, which it reorders, and prints `area`. The result does not depend on the
  /// order in which they come.
  void blend(const Rect& area, std::span<const ProjectedItem> items, std::span<TileEntry> entries,
             const Shading& shading, const Print& print);

 private:
  void clear_canvas(std::span<const TileEntry> entries);
  [[nodiscard]] const std::byte* glow(std::span<const TileEntry> entries,
                                      const Pages& memory) const;
  [[nodiscard]] bool is_hidden(const TileEntry& entry) const;
  void project(const TileEntry& entry, std::span<const TileEntry> entries);
  void paint(std::span<const SpriteKey> keys);
  void paint_by_depth(std::span<const TileEntry> entries);
  [[nodiscard]] DepthBits paint_from(DepthBits floor, std::span<const TileEntry> entries);

  Pages cells_;
  Pages depths_;
  Pages glow_sums_;
  Pages glow_peaks_;
  SpriteQueue queue_;
  const RasterView* view_ = nullptr;
  Canvas canvas_;
};

}  // namespace lodestream::render
