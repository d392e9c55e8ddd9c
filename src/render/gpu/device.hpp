// All that the renderer asks of WebGPU: memory, compute pipelines, and one queue.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <variant>

#include "render/gpu/shader_source.hpp"

struct WGPUBufferImpl;
struct WGPUComputePipelineImpl;

namespace lodestream::render::gpu {

class Device;

enum class Usage : std::uint8_t { storage, uniform, readback };

/// A WebGPU buffer. It starts as zeros, and may go while commands that use it are under way.
class Memory {
 public:
  /// @throws DeviceFault
  Memory(Device& device, std::uint64_t size, Usage usage = Usage::storage);
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory();

  [[nodiscard]] std::uint64_t size() const { return size_; }

 private:
  friend class Device;

  Device& device_;
  std::uint64_t size_;
  WGPUBufferImpl* buffer_ = nullptr;
  std::uint64_t last_written_ = 0;  // the submission of the last copy into it
};

/// Every kernel has the same bindings, by these numbers.
enum class Binding : std::uint8_t {
  frame,
  job,
  items,
  tasks,
  geometry,
  textures,
  opaque,
  sprites,
  lists,
  canvas
};
inline constexpr std::size_t kBindings = 10;
using Bindings = std::array<const Memory*, kBindings>;

/// Jobs lie this far apart, as WebGPU asks of the offsets of uniforms.
inline constexpr std::uint32_t kJobBytes = 256;
/// WebGPU allows every device this many workgroups each way, and bindings of this size.
inline constexpr std::uint32_t kMostGroups = 65535;
inline constexpr std::uint64_t kSafeBinding = 128 << 20;

using Pipeline = WGPUComputePipelineImpl*;

struct Dispatch {
  Pipeline pipeline;
  std::uint32_t job;       ///< its number in the binding
  const Memory* geometry;  ///< if present, in place of the binding
  std::array<std::uint32_t, 2> groups;
};

/// Offsets and sizes are multiples of 4. Without a `from` it writes zeros.
struct Copy {
  const Memory* from;
  std::uint64_t from_at;
  Memory* to;
  std::uint64_t to_at;
  std::uint64_t size;
};

using Command = std::variant<Dispatch, Copy>;

/// Threads may share it. What one thread asks for takes effect in that order. Once the device is
/// lost, all of that throws `DeviceFault`.
class Device {
 public:
  /// The best there is. Opening one and making its pipelines takes long, so the process keeps it
  /// until it is lost. @throws Error if there is none.
  [[nodiscard]] static Device& shared(bool may_be_software);

  /// Whether the machine could have a GPU in hardware. It loads no driver, and is quick.
  [[nodiscard]] static bool may_exist();

  ~Device();

  [[nodiscard]] const std::string& name() const;
  /// The size of the largest `Memory`.
  [[nodiscard]] std::uint64_t largest() const;

  /// What `trial` returned the first time that it did not throw.
  [[nodiscard]] bool passes(const std::function<bool()>& trial);

  /// From now on it counts as lost, and `why` follows its name in the message.
  [[noreturn]] void give_up(std::string_view why);

  /// Compiles it the first time.
  [[nodiscard]] Pipeline pipeline(const Kernel& kernel);
  /// `bytes` may go afterwards. Their size is a multiple of 4.
  void write(const Memory& to, std::uint64_t at, std::span<const std::byte> bytes);
  /// Returns without waiting for them. Only dispatches need `bindings`.
  void submit(std::span<const Command> commands, const Bindings& bindings = {});
  /// Waits for the last copy into `readback`, and for nothing later.
  void read(const Memory& readback, std::span<std::byte> bytes);

 private:
  friend class Memory;
  struct State;

  explicit Device(bool may_be_software);

  std::unique_ptr<State> state_;
};

}  // namespace lodestream::render::gpu
