#include "base/fail.hpp"
#include "engine/kinds.hpp"

namespace lodestream::engine {

void style_lines(stream::StyledLayer& style, const StyleRequest& /*request*/) {
  fail("{}: this version cannot draw lines", style.layer->location());
}

}  // namespace lodestream::engine
