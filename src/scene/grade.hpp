// From linear light to the picture.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

namespace lodestream {

enum class ToneCurve : std::uint8_t { clip, reinhard, cineon, aces, agx, neutral };

/// Light c becomes sRGB(curve(max(c * gain + offset, 0)^(1 / gamma))).
struct Grade {
  ToneCurve curve = ToneCurve::aces;
  float gain = 1;
  float offset = 0;
  float gamma = 1;
  /// In sRGB. It lies behind everything as light, and is graded with the rest. Absent, the
  /// picture's own background shows as it is.
  std::optional<std::array<std::uint8_t, 3>> backdrop{};
};

/// The light that an sRGB value from 0 to 1 stands for.
[[nodiscard]] float linear_from_srgb(float value);
[[nodiscard]] float srgb_from_linear(float light);

}  // namespace lodestream
