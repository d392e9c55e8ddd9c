#pragma once

#include <map>
#include <memory>

#include "render/gpu/device.hpp"
#include "scene/mesh_buffer.hpp"

namespace lodestream::render::gpu {

/// The textures of all meshes in one binding, so that a tile can paint triangles of any of them.
/// If they pass the size that the device allows, all lose their finest levels.
class TextureAtlas {
 public:
  explicit TextureAtlas(Device& device) : device_(device) {}

  /// Has `set` on the device for as long as it lives. Returns the bytes that it has sent.
  std::uint64_t hold(const std::shared_ptr<const TextureSet>& set);
  /// The word at which the tables of a set that is held start.
  [[nodiscard]] std::uint32_t tables_of(const std::shared_ptr<const TextureSet>& set) const {
    return tables_.at(set);
  }

  /// Null if it has never held any.
  [[nodiscard]] const Memory* memory() const { return memory_.get(); }
  [[nodiscard]] std::uint64_t size() const { return memory_ ? memory_->size() : 0; }

 private:
  [[nodiscard]] std::uint64_t bytes_of(const TextureSet& set) const;
  void append(const std::shared_ptr<const TextureSet>& set);

  Device& device_;
  std::unique_ptr<Memory> memory_;
  std::uint64_t end_ = 0;  // in bytes
  std::uint32_t levels_dropped_ = 0;
  std::map<std::weak_ptr<const TextureSet>, std::uint32_t, std::owner_less<>> tables_;
};

}  // namespace lodestream::render::gpu
