#include "tiler/coarsener.hpp"

#include "tiler/kernels.hpp"

namespace lodestream::tiler {

std::size_t Coarsener::count_at(const OrderedPoints& points, Level level) const {
  return 1 + count_at_least({points.gaps + 1, points.count - 1}, level);
}

std::unique_ptr<Coarsener> make_coarsener(const LayerBuild& layer) {
  constexpr std::array kMakers = {make_point_coarsener, make_splat_coarsener, make_line_coarsener,
                                  make_mesh_coarsener};
  return kMakers[static_cast<std::size_t>(layer.schema().kind)](layer);
}

}  // namespace lodestream::tiler
