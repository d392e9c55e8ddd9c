#include "engine/luxar/luxar_scene.hpp"

#include <algorithm>
#include <cmath>

#include "base/fail.hpp"
#include "engine/luxar/styling.hpp"
#include "formats/text.hpp"
#include "luxar/validate.hpp"
#include "stream/luxar/leaf_style.hpp"
#include "zarr/storage/stop_scope.hpp"

namespace lodestream::luxar {
namespace {

constexpr double kMostSteps = 1 << 20;

std::string stem_of(const std::filesystem::path& source) {
  std::string name = zarr::shown_name(source);
  while (name.ends_with('/')) name.pop_back();
  name.erase(0, name.rfind('/') + 1);
  name = name.substr(0, formats::lower_case(name).rfind(".zarr"));
  return name.substr(0, name.rfind('.'));
}

class LuxarScene final : public engine::AuthoredScene {
 public:
  LuxarScene(Store store, const std::string& stem)
      : store_(std::make_shared<const Store>(std::move(store))) {
    find_layers(0);
    for (const std::size_t top : tops_) {
      const std::string& path = store_->nodes[top].path;
      LayerInfo& info = layers_.emplace_back();
      info.name = path.empty() ? stem : path;
      info.up = Axis::y;
      info.levels = levels_in(top);
      Box box;
      add_finest(top, info, box);
      if (info.kind.empty()) info.kind = kElementKindNames[0];
      if (!box.empty()) info.bounds = {to_vector(box.min), to_vector(box.max)};
    }
    for (const std::size_t index : store_->displayed) add_dimension(index, true);
    if (dimensions_.size() == 1)
      dimensions_.push_back({.name = "", .unit = "", .position_axis = 1});
    for (std::size_t index = 0; index < store_->dimensions.size(); ++index) {
      if (std::ranges::count(store_->displayed, index) == 0) add_dimension(index, false);
    }
  }

  [[nodiscard]] std::vector<LayerInfo> layers() const override { return layers_; }
  [[nodiscard]] bool shows(std::size_t layer) const override {
    return store_->nodes[tops_[layer]].appearance.visible;
  }
  [[nodiscard]] std::vector<engine::Dimension> dimensions() const override { return dimensions_; }

  void validate(Monitor& monitor) const override {
    constexpr double kSteps = 1000;
    const zarr::StopScope scope(monitor);
    luxar::validate(*store_, [&](double share) {
      monitor.throw_if_cancelled();
      monitor.progress("Checking", static_cast<std::uint64_t>(share * kSteps), kSteps);
    });
  }

  [[nodiscard]] engine::AuthoredStyle style(const engine::AuthoredRequest& request) const override {
    return style_store(store_, tops_, request);
  }

 private:
  // Plain groups only order things, so a layer is whatever else lies under them.
  void find_layers(std::size_t index) {
    const Node& node = store_->nodes[index];
    if (node.kind != NodeKind::group) return tops_.push_back(index);
    for (const std::size_t child : node.children) find_layers(child);
    if (index == 0 && tops_.empty()) tops_.push_back(0);
  }

  [[nodiscard]] std::uint32_t levels_in(std::size_t index) const {
    const Node& node = store_->nodes[index];
    std::size_t most = node.kind == NodeKind::levels ? node.children.size() : 0;
    for (const std::size_t child : node.children)
      most = std::max<std::size_t>(most, levels_in(child));
    return static_cast<std::uint32_t>(std::max<std::size_t>(most, 1));
  }

  void add_finest(std::size_t index, LayerInfo& info, Box& box) const {
    const Node& node = store_->nodes[index];
    std::span children = node.children;
    if (node.kind == NodeKind::levels && !children.empty()) children = children.last(1);
    for (const std::size_t child : children) add_finest(child, info, box);
    if (node.kind != NodeKind::leaf) return;
    if (info.kind.empty()) info.kind = kElementKindNames[static_cast<std::size_t>(node.leaf.kind)];
    info.count += node.leaf.count;
    box.add(box_of(node.bounds, displayed_columns(*store_), node.to_scene));
    const Geometry& geometry = node.leaf.increments.front();
    const auto list = [&](const char* name, const Channel& array) {
      if (array && std::ranges::count(info.attributes, name) == 0)
        info.attributes.emplace_back(name);
    };
    list("color", geometry.colors);
    for (const auto& [name, array] : kAttributes) list(name, geometry.*array);
  }

  void add_dimension(std::size_t index, bool displayed) {
    const Dimension& own = store_->dimensions[index];
    engine::Dimension dimension{
        .name = own.name, .unit = own.unit, .range = {own.range[0], own.range[1]}};
    if (displayed) {
      const auto axis = static_cast<int>(dimensions_.size());
      dimension.position_axis = axis;
      // The stated range of a displayed dimension need not be where its data lies.
      for (const LayerInfo& layer : layers_) {
        if (&layer == &layers_.front())
          dimension.range = {layer.bounds.min[axis], layer.bounds.max[axis]};
        dimension.range = {std::min(dimension.range.low, layer.bounds.min[axis]),
                           std::max(dimension.range.high, layer.bounds.max[axis])};
      }
      return dimensions_.push_back(std::move(dimension));
    }
    dimension.kind = own.kind;
    dimension.labels = own.categories;
    dimension.opening = own.opening;
    if (own.kind == DimensionKind::categorical) {
      dimension.range = {0, static_cast<double>(own.categories.size() - 1)};
      for (std::size_t label = 0; label < own.categories.size(); ++label)
        dimension.steps.push_back(static_cast<double>(label));
    } else if (own.kind == DimensionKind::discrete) {
      const double last = std::floor((own.range[1] - own.range[0]) / own.step + 1e-6);
      if (!(last < kMostSteps)) {
        fail("{}: its dimension {:.60?} has more than {} steps; give it a longer step",
             store_->storage->name_of(""), own.name, kMostSteps);
      }
      for (int step = 0; step <= last; ++step)
        dimension.steps.push_back(own.range[0] + step * own.step);
      dimension.range.high = dimension.steps.back();
    }
    dimensions_.push_back(std::move(dimension));
  }

  std::shared_ptr<const Store> store_;
  std::vector<std::size_t> tops_;  // the node of each layer
  std::vector<LayerInfo> layers_;
  std::vector<engine::Dimension> dimensions_;
};

}  // namespace
}  // namespace lodestream::luxar

std::shared_ptr<const lodestream::engine::AuthoredScene> lodestream::engine::open_luxar(
    const std::filesystem::path& source, Monitor& monitor) {
  if (!luxar::has_luxar_name(source)) return nullptr;
  luxar::Store store = luxar::open_store(zarr::open_storage(source));
  for (const std::string& warning : store.warnings) monitor.warn(warning);
  return std::make_shared<luxar::LuxarScene>(std::move(store), luxar::stem_of(source));
}
