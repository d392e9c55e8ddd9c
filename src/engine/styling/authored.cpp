#include "engine/styling/authored.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/fail.hpp"
#include "engine/options/options.hpp"
#include "engine/styling/channels.hpp"
#include "engine/styling/coloring.hpp"
#include "engine/styling/placing.hpp"
#include "engine/styling/restyling.hpp"

namespace lodestream::engine {
namespace {

// Some layer must have each attribute that `options` name.
void require_attributes(const Scene::Data& scene, const Dimensions& dimensions,
                        const ViewOptions& options) {
  const auto require = [&](const std::string& name) {
    const auto has_it = [&](const auto& layer) {
      return find_channel(layer->manifest(), name).has_value();
    };
    std::set<std::string> known;
    for (const Dimension& dimension : dimensions.all()) known.insert(dimension.name);
    for (const AuthoredScene* store : stores_of(scene)) {
      for (const LayerInfo& layer : store->layers())
        known.insert(layer.attributes.begin(), layer.attributes.end());
    }
    if (std::ranges::none_of(known, [&](const std::string& own) { return same_name(own, name); }) &&
        std::ranges::none_of(scene.layers, has_it)) {
      fail("the scene has no attribute \"{}\"; choose from {}", name, fmt::join(known, ", "));
    }
  };
  if (!options.color_by.empty() && !asks_for_own_colors(options)) require(options.color_by);
  for (const Where& where : options.where) require(where.attribute);
}

}  // namespace

std::vector<const AuthoredScene*> stores_of(const Scene::Data& scene) {
  std::vector<const AuthoredScene*> stores;
  for (const Scene::Data::Authored& each : scene.authored) {
    if (stores.empty() || stores.back() != each.store.get()) stores.push_back(each.store.get());
  }
  return stores;
}

void style_authored(const Scene::Data& scene, const Dimensions& dimensions, const Layout& layout,
                    const ViewOptions& options, Styling& styling) {
  const std::vector<const AuthoredScene*> stores = stores_of(scene);
  auto next = scene.authored.begin();
  for (const AuthoredScene* store : stores) {
    std::vector<AuthoredPart> parts;
    bool moved = false;
    for (; next != scene.authored.end() && next->store.get() == store; ++next) {
      const LayerOptions own = options_of(options, next->source);
      parts.push_back({with_own(options, own), matrix_of(own.transform), next->only});
      require_attributes(scene, dimensions, parts.back().options);
      moved = moved || own.transform != Transform();
    }
    AuthoredStyle style = store->style({parts, dimensions, layout, styling.spacing_unit});
    std::ranges::move(style.looks, std::back_inserter(styling.feed_looks));
    std::ranges::move(style.feeds, std::back_inserter(styling.feeds));
    std::ranges::move(style.color_keys, std::back_inserter(styling.color_keys));
    styling.authored_box.add(style.box);
    if (styling.grade) continue;
    styling.grade = style.grade;
    if (!options.authored_background || options.background != Color{})
      styling.grade->backdrop.reset();
    if (!scene.layers.empty()) continue;
    // The author's camera was set up for this store alone, as it is.
    const bool as_authored =
        stores.size() == 1 && !moved && options.axes.empty() && !options.up && !options.clip;
    styling.opening =
        as_authored ? style.opening : Opening{.up = layout.up, .fov = style.opening.fov};
  }
  if (scene.authored.empty()) return;
  Box& box = styling.authored_box;
  if (box.empty()) box.add(styling.outline.empty() ? glm::dvec3(0) : styling.outline.front());
  for (int corner = 0; corner < 8; ++corner) {
    styling.outline.push_back(
        glm::mix(box.min, box.max, glm::bvec3(corner & 1, corner & 2, corner & 4)));
  }
}

}  // namespace lodestream::engine
