#include "tiler/tiler.hpp"

#include "tiler/plan.hpp"
#include "tiler/tiling.hpp"

namespace lodestream::tiler {

store::LayerManifest build_layer(const RecordSource& source, const zarr::Destination& destination,
                                 const Settings& settings, Monitor& monitor) {
  Plan plan = Plan::of(source, settings);
  const Cut cut(plan);
  plan.sample = std::vector<std::byte>();
  LayerBuild layer(destination, plan, settings.name);
  Tiling(layer, settings, destination.shown_as, monitor)
      .build(source, cut, settings.may_read_again);
  return layer.finish(source.header());
}

}  // namespace lodestream::tiler
