// All that the engine needs to know of a kind of element.
#pragma once

#include "engine/slicing/dimensions.hpp"
#include "stream/styled_layer.hpp"

namespace lodestream::engine {

struct StyleRequest {
  /// As they hold for this layer.
  const ViewOptions& options;
  const Dimensions& dimensions;
  const Layout& layout;
  std::size_t layer;
  /// This layer's share of the budget.
  std::uint64_t budget;
  stream::ValueReader& reader;
  Monitor& monitor;
};

/// Each gives a layer its loader, and sizes its elements. The layer has its look, axes, colormap
/// and filters by then, but not its hidden axes or the range of its colours.
void style_points(stream::StyledLayer& style, const StyleRequest& request);
void style_splats(stream::StyledLayer& style, const StyleRequest& request);
void style_lines(stream::StyledLayer& style, const StyleRequest& request);
void style_mesh(stream::StyledLayer& style, const StyleRequest& request);

struct KindStyle {
  Blend blend;  ///< by default
  void (*finish)(stream::StyledLayer&, const StyleRequest&);
};

/// By `ElementKind`.
inline constexpr std::array<KindStyle, 4> kKindStyles = {{{Blend::opaque, style_points},
                                                          {Blend::normal, style_splats},
                                                          {Blend::normal, style_lines},
                                                          {Blend::opaque, style_mesh}}};

}  // namespace lodestream::engine
