#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "render/gpu/device.hpp"
#include "scene/mesh_buffer.hpp"

namespace lodestream::render::gpu {

/// The textures of all meshes in one binding, so that a tile can paint triangles of any of them.
/// If they pass the size that the device allows, all lose their finest levels.
class TextureAtlas {
 public:
  explicit TextureAtlas(Device& device) : device_(device) {}

  /// Is told how many bytes are about to be allocated, and returns how many may be.
  using MakeRoom = std::function<std::uint64_t(std::uint64_t)>;

  /// Has `set` on the device for as long as it lives.
  void hold(const std::shared_ptr<const TextureSet>& set, const MakeRoom& make_room);
  /// Gives up its spare room, and that of sets which have gone.
  void shrink();
  /// The word at which the tables of a set that is held start.
  [[nodiscard]] std::uint32_t tables_of(const std::shared_ptr<const TextureSet>& set) const {
    return tables_.at(set);
  }

  /// Null if it holds none.
  [[nodiscard]] const Memory* memory() const { return memory_.get(); }
  /// Of the texels and the spare room. The tables that describe them are no part of the budget.
  [[nodiscard]] std::uint64_t size() const { return memory_ ? memory_->size() - table_bytes_ : 0; }
  [[nodiscard]] std::uint64_t uploaded() const { return uploaded_; }

 private:
  using Sets = std::vector<std::shared_ptr<const TextureSet>>;

  [[nodiscard]] Sets living() const;
  [[nodiscard]] std::uint64_t texel_bytes(const Sets& sets) const;
  void lay_out(const Sets& sets, const MakeRoom& make_room);
  void append(const std::shared_ptr<const TextureSet>& set);

  Device& device_;
  std::unique_ptr<Memory> memory_;
  std::uint64_t end_ = 0;  // in bytes
  std::uint64_t table_bytes_ = 0;
  std::uint64_t uploaded_ = 0;
  std::uint32_t levels_dropped_ = 0;
  std::map<std::weak_ptr<const TextureSet>, std::uint32_t, std::owner_less<>> tables_;
};

}  // namespace lodestream::render::gpu
