#pragma once

// How much of a stage a change of its options leaves as it is.

#include "lodestream/view_options.hpp"
#include "stream/styled_layer.hpp"

namespace lodestream::engine {

/// The options of a source, which are the defaults if `options` leave it out.
[[nodiscard]] LayerOptions options_of(const ViewOptions& options, std::size_t source);

/// Whether they differ only in what is applied as elements are drawn or levels picked: the colour
/// of the background, the budget, locks, and the numbers of `LayerLook`.
[[nodiscard]] bool same_styling(const ViewOptions& a, const ViewOptions& b);

/// Whether those numbers and the background are equal too, for a source.
[[nodiscard]] bool same_drawing(const ViewOptions& a, const ViewOptions& b, std::size_t source);

/// A layer, and the options that it was styled by.
struct Styled {
  const stream::StyledLayer& style;
  const ViewOptions& options;
  std::size_t source;
};

/// Whether a buffer that was loaded for `a` is the one that `b` would load.
[[nodiscard]] bool same_buffers(const Styled& a, const Styled& b);

}  // namespace lodestream::engine
