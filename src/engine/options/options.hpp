#pragma once

// The rules of `ViewOptions`, for the command line, scene files and programs alike.

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "lodestream/view_options.hpp"

namespace lodestream::engine {

/// What users call the kinds of shading. `edl` and `smooth` are one.
inline constexpr std::array<const char*, 4> kShadingNames = {"smooth", "flat", "none", "edl"};
inline constexpr std::array kShadings = {Lighting::smooth, Lighting::flat, Lighting::none,
                                         Lighting::smooth};

/// Reads `#rrggbb`, `black` or `white`.
[[nodiscard]] std::optional<Color> color_in(std::string_view text);

/// An option that is wrong whatever the scene.
struct Fault {
  std::string key;   ///< as a scene file spells it
  std::string rule;  ///< the rest of the sentence
};

[[nodiscard]] std::optional<Fault> fault_of(const LayerOptions& layer);
/// Leaves out `options.layers`.
[[nodiscard]] std::optional<Fault> fault_of(const ViewOptions& options);

/// Throws `UsageError` for any fault.
void check(const ViewOptions& options);

/// `options` as they hold for a layer, whose own take precedence. The result has no `layers`.
[[nodiscard]] ViewOptions with_own(ViewOptions options, const LayerOptions& own);

}  // namespace lodestream::engine
