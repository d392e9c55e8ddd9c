// Buffers in video memory.
#pragma once

#include <list>
#include <map>
#include <memory>

#include "render/gpu/texture_atlas.hpp"
#include "scene/device_memory.hpp"

namespace lodestream::render::gpu {

/// Lays buffers side by side in a few large arenas, so that one dispatch draws hundreds of them.
///
/// The arenas and the textures keep within the ceiling: where no gap is wide enough, buffers are
/// moved together. Only if the free room is spread over several arenas, with less than one buffer's
/// worth in each, does that buffer get an arena of its own size beyond the ceiling.
class Pool final : public DeviceMemory, public std::enable_shared_from_this<Pool> {
 public:
  struct Place {
    const Memory* arena;
    std::uint32_t word;
  };

  Pool(Device& device, std::uint64_t largest_arena);

  void set_ceiling(std::uint64_t bytes) override { ceiling_ = bytes; }
  void move_in(Buffer& buffer) override;
  [[nodiscard]] std::uint64_t used() const override;
  [[nodiscard]] std::uint64_t allocated() const override;
  [[nodiscard]] std::uint64_t uploaded() const override { return uploaded_; }

  /// Gives up spare room that lies above the ceiling, as after that has been lowered.
  void trim();

  /// It holds until the next call that is not const. @pre `buffer` has moved in.
  [[nodiscard]] static Place place_of(const Buffer& buffer);
  [[nodiscard]] const TextureAtlas& textures() const { return textures_; }

 private:
  class Lot;

  struct Arena {
    Arena(Device& device, std::uint64_t size) : memory(device, size) {}
    [[nodiscard]] std::uint64_t free() const { return memory.size() - used; }

    Memory memory;
    std::map<std::uint64_t, Lot*> lots;  // by their offsets
    std::uint64_t used = 0;
  };

  struct Gap {
    Arena* arena = nullptr;
    std::uint64_t offset = 0;
  };

  [[nodiscard]] Gap find_gap(std::uint64_t size, const Arena* except = nullptr);
  [[nodiscard]] Gap open_gap(std::uint64_t size, const Arena* except = nullptr);
  [[nodiscard]] Gap add_arena(std::uint64_t size);
  void evacuate(Arena& arena);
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
