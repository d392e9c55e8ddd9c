#include "tiler/coarsener.hpp"

#include "base/fail.hpp"

namespace lodestream::tiler {

std::unique_ptr<Coarsener> make_line_coarsener(const LayerBuild& /*layer*/) {
  fail("this version cannot build lines");
}

}  // namespace lodestream::tiler
