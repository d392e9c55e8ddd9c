#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <new>
#include <span>

#include "base/pages.hpp"
#include "render/cpu/frame.hpp"

namespace lodestream::render {

/// An element on a tile, in a form that its painter knows.
struct alignas(64) Sprite {
  std::array<std::byte, 64> bytes;
};

/// The slot in which a sprite lies, above two bits for its kind.
using SpriteKey = std::uint32_t;

/// The sprites of a tile that wait to be painted, as painters see them. They are listed as they
/// came, and the keys of the free slots follow.
struct SpritePile {
  static constexpr std::size_t kMostOfABlock = 2048;

  Sprite* sprites = nullptr;
  SpriteKey* keys = nullptr;
  DepthBits* depths = nullptr;
  std::size_t count = 0;

  /// Room for one more, to be filled. @pre `depth` is 0 or more.
  template <class T>
  T& add(ElementKind kind, float depth) {
    static_assert(sizeof(T) <= sizeof(Sprite));
    const SpriteKey slot = keys[count] >> 2;
    keys[count] = slot << 2 | static_cast<SpriteKey>(kind);
    depths[count++] = std::bit_cast<DepthBits>(depth);
    return *new (&sprites[slot]) T;
  }

  template <class T>
  [[nodiscard]] const T& at(SpriteKey key) const {
    return *std::launder(reinterpret_cast<const T*>(&sprites[key >> 2]));
  }

  [[nodiscard]] static ElementKind kind_of(SpriteKey key) {
    return static_cast<ElementKind>(key & 3);
  }
};

/// Holds a pile, and hands out its sprites by depth. Keys that it returns, and their sprites, last
/// until the next call that changes it.
class SpriteQueue {
 public:
  explicit SpriteQueue(std::size_t room);

  [[nodiscard]] const SpritePile& pile() const { return pile_; }
  /// @pre There is room for `SpritePile::kMostOfABlock` more.
  [[nodiscard]] SpritePile& pile_to_add_to();
  /// Empties it, and goes back to the first slots, so that those in use lie together.
  void clear() { pile_.count = slots_ = 0; }

  /// Takes all, as they came.
  [[nodiscard]] std::span<const SpriteKey> take_all();
  /// Takes those in [floor, end), by depth and then as they came. Keeps those in [end, ceiling),
  /// and drops the rest. @pre floor <= end <= ceiling
  [[nodiscard]] std::span<const SpriteKey> take(DepthBits floor, DepthBits end, DepthBits ceiling);

  /// The depth of the sprite that has `rank` others before it. @pre There is one.
  [[nodiscard]] DepthBits depth_at(std::size_t rank);

 private:
  [[nodiscard]] std::uint32_t* list(std::size_t index) const {
    return lists_.as<std::uint32_t>() + index * list_length_;
  }

  std::size_t list_length_;
  Pages sprites_;
  Pages lists_;
  SpritePile pile_;
  std::size_t slots_ = 0;  // that have a key
};

}  // namespace lodestream::render
