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
  {
    Tiling tiling(layer, settings, destination.shown_as, monitor);
    Buckets buckets(source, cut, tiling.scratch(), tiling.workers(), monitor, "Reading");
    layer.learn(Findings::of(source, buckets.total()));
    Meeting meeting(cut, tiling.scratch());
    tiling.tile(buckets, 0, cut.bucket_count(), meeting);
  }
  return layer.finish(source.header());
}

}  // namespace lodestream::tiler
