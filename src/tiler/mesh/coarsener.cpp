#include "tiler/coarsener.hpp"

#include "base/fail.hpp"

namespace lodestream::tiler {

std::unique_ptr<Coarsener> make_mesh_coarsener(const LayerBuild& /*layer*/) {
  fail("this version cannot build mesh");
}

}  // namespace lodestream::tiler
