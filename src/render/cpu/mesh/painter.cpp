#include "render/cpu/painter.hpp"

#include "base/fail.hpp"

namespace lodestream::render {

const Painter& mesh_painter() {
  fail("this version cannot draw mesh");
}

}  // namespace lodestream::render
