#include "tiler/mesh/patch.hpp"

namespace lodestream::tiler {
namespace {

// Levels of the lattice mean nothing to a mesh: each parent has a quarter of the triangles.
class MeshCoarsener final : public Coarsener {
 public:
  explicit MeshCoarsener(const LayerBuild& layer) : layer_(layer), patch_(layer.schema()) {}

  store::Node measure_leaf(const OrderedPoints& leaf) override {
    patch_.read(leaf, false);
    return patch_.write(leaf);
  }

  // Locked borders may keep a parent from getting down to its quarter.
  [[nodiscard]] std::size_t count_at(const OrderedPoints& points, Level /*level*/) const override {
    return std::max<std::size_t>(1, points.count * 2 / 7);
  }

  store::Node coarsen(const OrderedPoints& points, const Forest& below, Level /*level*/) override {
    patch_.read(points, true);
    const std::size_t most = std::min(layer_.capacity(), points.count);
    const double lost =
        simplify(patch_, std::min(most, (points.count + 3) / 4), most, below.bounds);
    store::Node parent = patch_.write(points);
    parent.error = std::hypot(lost, below.error);
    return parent;
  }

 private:
  const LayerBuild& layer_;
  Patch patch_;
};

}  // namespace

std::unique_ptr<Coarsener> make_mesh_coarsener(const LayerBuild& layer) {
  return std::make_unique<MeshCoarsener>(layer);
}

}  // namespace lodestream::tiler
