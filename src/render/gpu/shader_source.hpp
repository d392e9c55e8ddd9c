#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

namespace lodestream::render::gpu {

/// What a kernel is compiled for. It has no code for what is false here.
struct Variant {
  bool any_optics = false;
  bool any_balls = false;
  bool any_textures = false;
  bool any_harmonics = false;
  /// Every sprite is laid over what is behind it just as it is.
  bool plain = false;
  bool graded = false;
  std::uint32_t kinds = 0;  ///< a bit for each kind of sprite
  std::uint32_t sprite_size = 0;

  auto operator<=>(const Variant&) const = default;
};

/// An entry point of a file in shaders/. Its names must be literals.
struct Kernel {
  std::string_view file;
  std::string_view entry = "main";
  Variant variant{};

  auto operator<=>(const Kernel&) const = default;
};

/// Its file, after those that it uses and the constants and structs of the host.
[[nodiscard]] std::string source_of(const Kernel& kernel);

}  // namespace lodestream::render::gpu
