// Memory for buffers other than the host's.
#pragma once

#include <cstdint>

#include "lodestream/error.hpp"
#include "scene/buffer.hpp"

namespace lodestream {

/// After one, whatever holds buffers on the device can only be destroyed.
class DeviceFault : public Error {
 public:
  enum class Cause : std::uint8_t {
    full,  ///< An allocation failed. The device works on.
    lost,  ///< It has stopped working, and a new one has to be opened.
  };

  DeviceFault(Cause why, const std::string& message) : Error(message), cause(why) {}

  Cause cause;
};

/// It decides nothing: what is resident is up to the policy. Used from one thread at a time, as are
/// the buffers that are in it.
class DeviceMemory {
 public:
  virtual ~DeviceMemory() = default;

  /// Keeps `allocated` within `bytes` from now on, provided that the buffers and their textures
  /// fit. Call it again once they do. @throws DeviceFault
  virtual void set_ceiling(std::uint64_t bytes) = 0;
  /// Gives `buffer` its `residence`. @throws DeviceFault
  virtual void move_in(Buffer& buffer) = 0;

  /// The bytes that buffers and textures take now.
  [[nodiscard]] virtual std::uint64_t used() const = 0;
  /// The same, with the spare room around them.
  [[nodiscard]] virtual std::uint64_t allocated() const = 0;
  /// The bytes of all that have ever been sent to the device.
  [[nodiscard]] virtual std::uint64_t uploaded() const = 0;
};

}  // namespace lodestream
