#include "render/cpu/painter.hpp"

#include "base/fail.hpp"

namespace lodestream::render {

const Painter& line_painter() {
  fail("this version cannot draw lines");
}

}  // namespace lodestream::render
