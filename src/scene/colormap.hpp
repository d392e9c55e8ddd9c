#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace lodestream {

struct Colormap {
  /// Red in the lowest byte, then green and blue.
  std::array<std::uint32_t, 256> colors{};
  /// Each whole number has a colour of its own, that of its lowest byte. Otherwise the colours
  /// span a range of values.
  bool categorical = false;

  /// @throws UsageError for an unknown name.
  [[nodiscard]] static Colormap named(std::string_view name);
  [[nodiscard]] static bool is_known(std::string_view name);
  /// From two or more evenly spaced stops, as 0xRRGGBB.
  [[nodiscard]] static Colormap through(std::span<const std::uint32_t> stops);
  /// The known names, with commas between.
  [[nodiscard]] static std::string names();
};

}  // namespace lodestream
