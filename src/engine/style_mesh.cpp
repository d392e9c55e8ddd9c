#include "base/fail.hpp"
#include "engine/kinds.hpp"

namespace lodestream::engine {

void style_mesh(stream::StyledLayer& style, const StyleRequest& /*request*/) {
  fail("{}: this version cannot draw mesh", style.layer->location());
}

}  // namespace lodestream::engine
