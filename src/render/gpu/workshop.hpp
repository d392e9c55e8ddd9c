#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "render/gpu/device.hpp"
#include "render/gpu/items.hpp"

namespace lodestream::render::gpu {

/// How much is worked on at once. A larger picture or scene takes more turns, and no more memory.
struct Capacity {
  /// Of a band of the picture, for each plane of the canvas.
  std::uint32_t pixels = kSafeBinding / sizeof(vec4f);
  /// Of a batch, if they have four vectors or fewer.
  std::uint32_t sprites = 1 << 21;
  /// The same where their order does not matter, and the most that long segments are cut into.
  std::uint32_t loose_sprites = sprites;
  /// Of a sprite and a tile, in a round of painting.
  std::uint32_t pairs = 1 << 22;
  /// Of a submission. Drivers reset a GPU that spends some seconds on one.
  std::uint64_t fragments = 1 << 30;
  std::uint64_t arena_bytes = kSafeBinding;

  /// Less of what only saves turns, so that each takes about a quarter of `budget`.
  [[nodiscard]] Capacity within(std::uint64_t budget) const;

  bool operator==(const Capacity&) const = default;
};

/// Bytes that are on their way from the device.
using Delivery = std::function<void(std::span<std::byte>)>;

/// The memory that kernels work in, and the commands that have yet to be submitted.
class Workshop {
 public:
  explicit Workshop(Device& device) : device_(device) {}

  [[nodiscard]] Device& device() const { return device_; }
  [[nodiscard]] const Capacity& capacity() const { return capacity_; }

  /// Starts a picture, and forgets what is left of one that has failed. Another `capacity` frees
  /// all memory.
  void begin(const Cast& cast, const Memory* textures, const Capacity& capacity);
  /// What follows is for this band.
  void set_frame(const Frame& frame);
  /// Makes a binding at least this large. Only `lists` then keeps what it has.
  void reserve(Binding binding, std::uint64_t words);
  void clear(Binding binding, std::uint64_t words);

  template <class Job>
  void dispatch(const Kernel& kernel, const Job& job, u32 columns, u32 rows = 1) {
    add_dispatch(kernel, std::as_bytes(std::span(&job, 1)), nullptr, {columns, rows});
  }

  /// A workgroup for each of `tasks`.
  template <class Job>
  void dispatch(const Kernel& kernel, Job job, const Memory* geometry,
                std::span<const Task> tasks) {
    for (std::size_t done = 0, count = 0; done < tasks.size(); done += count) {
      count = std::min<std::size_t>(tasks.size() - done, kMostGroups);
      job.first_task = add_tasks(tasks.subspan(done, count));
      add_dispatch(kernel, std::as_bytes(std::span(&job, 1)), geometry,
                   {static_cast<u32>(count), 1});
    }
  }

  /// Says that what has just been dispatched may test this many fragments.
  void spend(std::uint64_t fragments);
  void submit();
  /// Submits, with a copy of some words of `lists` for the host. The result outlives this.
  [[nodiscard]] Delivery fetch(std::uint64_t first_word, std::uint64_t words);

 private:
  using Spares = std::vector<std::shared_ptr<Memory>>;

  [[nodiscard]] std::unique_ptr<Memory>& memory(Binding binding) {
    return memories_[static_cast<std::size_t>(binding)];
  }
  [[nodiscard]] u32 add_tasks(std::span<const Task> tasks);
  void add_dispatch(const Kernel& kernel, std::span<const std::byte> job, const Memory* geometry,
                    std::array<u32, 2> groups);
  void grow(Binding binding, std::uint64_t bytes);
  void fill(Binding binding, std::span<const std::byte> bytes);

  Device& device_;
  Capacity capacity_;
  std::array<std::unique_ptr<Memory>, kBindings> memories_;
  const Memory* textures_ = nullptr;
  std::map<Kernel, Pipeline> pipelines_;
  std::shared_ptr<Spares> readbacks_ = std::make_shared<Spares>();

  std::vector<Command> commands_;
  std::vector<std::byte> jobs_;
  std::vector<Task> tasks_;  // after the cuts
  std::size_t cuts_ = 0;
  std::uint64_t fragments_ = 0;
};

}  // namespace lodestream::render::gpu
