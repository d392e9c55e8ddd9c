// Buffers in video memory.
#pragma once

#include <list>
#include <map>
#include <memory>
#include <vector>

#include "render/gpu/texture_atlas.hpp"
#include "scene/device_memory.hpp"

namespace lodestream::render::gpu {

/// Lays buffers side by side in a few large arenas, so that one dispatch draws hundreds of them.
///
/// The arenas and the textures keep within the ceiling. Where no gap is wide enough, buffers are
/// moved together, and from one arena to another. As a last resort an arena changes its size, which
/// takes its buffers to the host and back.
class Pool final : public DeviceMemory, public std::enable_shared_from_this<Pool> {
 public:
  struct Place {
    const Memory* arena;
    std::uint32_t word;
  };

  Pool(Device& device, std::uint64_t largest_arena);

  void set_ceiling(std::uint64_t bytes) override;
  void move_in(Buffer& buffer) override;
  [[nodiscard]] std::uint64_t used() const override;
  [[nodiscard]] std::uint64_t allocated() const override;
  [[nodiscard]] std::uint64_t uploaded() const override { return uploaded_ + textures_.uploaded(); }

  [[nodiscard]] std::uint64_t ceiling() const { return ceiling_; }

  /// It holds until the next call that is not const. @pre `buffer` has moved in.
  [[nodiscard]] static Place place_of(const Buffer& buffer);
  [[nodiscard]] const TextureAtlas& textures() const { return textures_; }

 private:
  class Lot;

  struct Arena {
    Arena(Device& device, std::uint64_t size) : memory(device, size) {}
    [[nodiscard]] std::uint64_t free() const { return memory.size() - used; }
    [[nodiscard]] std::vector<Lot*> tenants() const;

    Memory memory;
    std::map<std::uint64_t, Lot*> lots;  // by their offsets
    std::uint64_t used = 0;
  };

  struct Gap {
    Arena* arena = nullptr;
    std::uint64_t offset = 0;
  };

  [[nodiscard]] std::uint64_t room() const;
  [[nodiscard]] Gap make_gap(std::uint64_t size);
  [[nodiscard]] Gap find_gap(std::uint64_t size, const Arena* except = nullptr);
  [[nodiscard]] Gap open_gap(std::uint64_t size, const Arena* except = nullptr);
  [[nodiscard]] Gap add_arena(std::uint64_t size);
  void free_up(std::uint64_t bytes);
  bool thin_out(Arena& arena, std::uint64_t free);
  void resize(Arena& arena, std::uint64_t size);
  void upload(Lot& lot, const Gap& gap);
  void settle(Lot& lot, const Gap& gap);
  void vacate(Lot& lot);

  Device& device_;
  std::uint64_t largest_arena_;
  std::uint64_t ceiling_ = ~std::uint64_t{0};
  std::uint64_t uploaded_ = 0;
  std::list<Arena> arenas_;
  std::unique_ptr<Memory> ferry_;  // no copy may have its source and its destination in one arena
  TextureAtlas textures_;
};

}  // namespace lodestream::render::gpu
