#include "engine/luxar/styling.hpp"

#include <algorithm>
#include <cmath>
#include <glm/geometric.hpp>
#include <glm/trigonometric.hpp>
#include <map>
#include <utility>

#include "engine/styling/coloring.hpp"
#include "luxar/value_range.hpp"
#include "stream/luxar/layer_feed.hpp"

namespace lodestream::luxar {
namespace {

using engine::same_name;

constexpr std::array<std::pair<std::string_view, ToneCurve>, 6> kCurves = {
    {{"None", ToneCurve::clip},
     {"Linear", ToneCurve::clip},
     {"Reinhard", ToneCurve::reinhard},
     {"Cineon", ToneCurve::cineon},
     {"AgX", ToneCurve::agx},
     {"Neutral", ToneCurve::neutral}}};

Grade grade_of(const ViewerConfig& viewer) {
  const auto byte = [&](int shift) {
    return static_cast<std::uint8_t>(viewer.background >> shift);
  };
  Grade grade{.gain = static_cast<float>(std::exp2(std::clamp(viewer.exposure, -40.0, 40.0))),
              .offset = static_cast<float>(std::clamp(viewer.offset, -1e6, 1e6)),
              .gamma = static_cast<float>(viewer.gamma),
              .backdrop = Color{byte(16), byte(8), byte(0)}};
  for (const auto& [name, curve] : kCurves) {
    if (viewer.tone_mapping == name) grade.curve = curve;
  }
  return grade;
}

class Stylist {
 public:
  Stylist(const std::shared_ptr<const Store>& store, const engine::AuthoredRequest& request,
          const engine::AuthoredPart& part, engine::AuthoredStyle& whole)
      : store_(*store), request_(request), part_(part), options_(part.options), whole_(whole) {
    scene_.store = store;
    scene_.spacing_unit = request.spacing_unit;
    for (std::size_t d = 0; d < store_.dimensions.size(); ++d) scene_.axes.push_back(axis_of(d));
    choose_columns();
    const Node& root = store_.nodes.front();
    box_ = box_of(root.bounds, scene_.columns, keeps_position_ ? to_world(root) : to_world_);
    for (const Node& node : box_.empty() ? std::span(store_.nodes) : std::span<const Node>())
      box_.add(box_of(node.bounds, scene_.columns, to_world(node)));
    if (!box_.empty()) near_fade_ = static_cast<float>(1e-3 * glm::length(box_.extent()));
    if (options_.clip && keeps_position_) {
      const Box own = box_of(root.bounds, scene_.columns, root.to_scene);
      const Box left = own.intersection({to_glm(options_.clip->min), to_glm(options_.clip->max)});
      if (!left.empty()) box_ = left.transformed(to_world_);
    }
    whole_.box.add(box_);
  }

  [[nodiscard]] const StoreStyle& scene() const { return scene_; }

  LayerStyle style_layer(std::size_t top) {
    revealed_ = part_.only && !store_.nodes[top].appearance.visible;
    LayerStyle layer;
    // Nodes lie depth first, so the first with a parent before the top is outside it.
    for (std::size_t i = top;
         i < store_.nodes.size() && (i == top || store_.nodes[i].parent >= top); ++i)
      layer.nodes.push_back(style_node(store_.nodes[i]));
    add_filters(layer);
    whole_.looks.push_back(std::exchange(in_force_, {}));
    return layer;
  }

  [[nodiscard]] engine::Opening opening() const {
    const AuthoredCamera& camera = store_.viewer.camera;
    const auto usable = [](const std::optional<Vector>& v) {
      return v && glm::length(to_glm(*v)) < 1e15 ? std::optional(to_glm(*v)) : std::nullopt;
    };
    engine::Opening opening{.eye = usable(camera.position),
                            .target = centre_of(camera.target_node),
                            .fov = glm::radians(camera.fov)};
    if (!opening.target) opening.target = usable(camera.target);
    if (!opening.target && opening.eye) opening.target = glm::dvec3(0);
    if (const auto up = usable(camera.up); up && std::isnormal(glm::length(*up))) opening.up = *up;
    if (camera.orthographic) opening.zoom = std::clamp(camera.zoom, 1e-9, 1e9);
    if (!camera.view_axis.empty() && !opening.eye) {
      const glm::dvec3 up = direction_named(camera.view_axis[1]);
      opening.up = glm::dot(up, opening.up) < 0 ? -up : up;
      const glm::dvec3 forward = glm::cross(opening.up, direction_named(camera.view_axis[0]));
      if (glm::length(forward) > 0) opening.forward = forward;
    }
    return opening;
  }

 private:
  [[nodiscard]] SceneAxis axis_of(std::size_t index) const {
    const Dimension& own = store_.dimensions[index];
    const std::vector<engine::Dimension>& all = request_.dimensions.all();
    SceneAxis axis;
    axis.index = static_cast<std::size_t>(std::ranges::find(store_.displayed, index) -
                                          store_.displayed.begin());
    if (axis.index == store_.displayed.size()) {
      const auto is_it = [&](const engine::Dimension& known) {
        return !known.position_axis && same_name(known.name, own.name);
      };
      axis.index = static_cast<std::size_t>(std::ranges::find_if(all, is_it) - all.begin());
    }
    axis.displayed = request_.layout.displays(axis.index);
    axis.stepped = all[axis.index].kind != DimensionKind::continuous;
    std::map<std::string_view, double> numbers;
    for (const std::string& label : own.categories)
      numbers.emplace(label, &label - own.categories.data());
    for (const std::string& label : all[axis.index].labels)
      axis.categories.push_back(numbers.contains(label) ? numbers[label] : -1);
    return axis;
  }

  // Transforms act on whatever is displayed. But where that is the store's own position in another
  // order, the scene stays as it was made, and is only seen from elsewhere.
  void choose_columns() {
    const engine::Layout& layout = request_.layout;
    keeps_position_ = std::ranges::all_of(layout.axes, [&](const auto& axis) {
      return !axis || request_.dimensions[*axis].position_axis;
    });
    glm::dmat4 order(0);
    order[3][3] = 1;
    for (int axis = 0; axis < 3; ++axis) {
      const std::optional<std::size_t> shown = layout.axes[axis];
      order[keeps_position_ && shown ? static_cast<int>(*shown) : axis][axis] =
          layout.stretch[axis];
      const auto own = std::ranges::find(scene_.axes, shown, &SceneAxis::index);
      if (own != scene_.axes.end()) scene_.columns[axis] = own - scene_.axes.begin();
    }
    if (keeps_position_) scene_.columns = displayed_columns(store_);
    to_world_ = order * part_.transform;
  }

  [[nodiscard]] glm::dmat4 to_world(const Node& node) const {
    glm::dmat4 mapped{1};
    for (int axis = 0; axis < 3 && node.axis_maps && !keeps_position_; ++axis) {
      if (!scene_.columns[axis]) continue;
      const AxisMap& map = (*node.axis_maps)[*scene_.columns[axis]];
      mapped[axis][axis] = map.scale;
      mapped[3][axis] = map.offset;
    }
    return to_world_ * node.to_scene * mapped;
  }

  [[nodiscard]] LayerLook look_of(const Node& node) const {
    const Leaf& leaf = node.leaf;
    const MeshStyle& mesh = leaf.mesh;
    LayerLook look{
        .blend = options_.blend.value_or(*node.appearance.blend),
        .exposure = options_.exposure,
        .absorption = std::min(node.appearance.absorption * options_.absorption, 1e9),
        .point_size = options_.point_size,
        .line_width = options_.line_width,
        .lighting = options_.lighting == Lighting::smooth ? mesh.lighting : options_.lighting,
        .optics =
            Optics{.near_fade = near_fade_,
                   .truncation = static_cast<float>(std::clamp(leaf.truncation_radius, 0.1, 10.0)),
                   .ambient = static_cast<float>(mesh.ambient),
                   .shade_exponent = static_cast<float>(mesh.shade_exponent),
                   .specular = static_cast<float>(mesh.specular),
                   .shininess = static_cast<float>(mesh.shininess),
                   .alpha_cutoff = static_cast<float>(mesh.alpha_cutoff),
                   .double_sided = mesh.double_sided}};
    const bool soft = leaf.kind == ElementKind::points || leaf.kind == ElementKind::lines;
    if (look.blend == Blend::opaque && (soft || options_.opacity < 1)) look.blend = Blend::normal;
    const auto is_column = [](double dimension, std::optional<std::size_t> column) {
      return column && static_cast<double>(*column) == dimension;
    };
    if (look.lighting == Lighting::smooth &&
        !std::ranges::equal(mesh.normal_dimensions, scene_.columns, is_column))
      look.lighting = Lighting::flat;
    return look;
  }

  [[nodiscard]] std::optional<Attribute> attribute_of(const Node& node,
                                                      std::string_view name) const {
    for (const auto& [known, array] : kAttributes) {
      if (same_name(known, name) && node.leaf.increments.front().*array) return Attribute{array};
    }
    for (std::size_t d = 0; d < scene_.axes.size(); ++d) {
      if (same_name(request_.dimensions[scene_.axes[d].index].name, name))
        return Attribute{.dimension = d};
    }
    return std::nullopt;
  }

  std::shared_ptr<const Colormap> colormap(const std::string& name, const Channel& table) {
    std::shared_ptr<const Colormap>& known = colormaps_[table ? table.name() : name];
    if (known) return known;
    Colormap map = colormap_named(name);
    std::vector<std::uint8_t> bytes(table.rows() * table.columns());
    if (table) table.read({0, table.rows()}, bytes);
    for (std::size_t i = 0; i < table.rows(); ++i) {
      const std::uint8_t* row = &bytes[i * table.columns()];
      map.colors[i] = row[0] | row[1] << 8 | row[2] << 16;
    }
    return known = std::make_shared<Colormap>(map);
  }

  Range range_of(const Attribute& attribute) {
    if (attribute.array == nullptr) {
      const auto [low, high] = request_.dimensions[scene_.axes[attribute.dimension].index].range;
      return {low, high};
    }
    const auto known =
        std::ranges::find(ranges_, attribute.array, &decltype(ranges_)::value_type::first);
    if (known != ranges_.end()) return known->second;
    return ranges_.emplace_back(attribute.array, luxar::range_of(store_, attribute.array)).second;
  }

  std::optional<Mapping> mapping_of(const Node& node) {
    const Leaf& leaf = node.leaf;
    if (engine::asks_for_own_colors(options_)) return std::nullopt;
    const char* usual = leaf.kind == ElementKind::splats ? "amplitudes" : "scalars";
    std::string name = options_.color_by;
    if (name.empty() || !attribute_of(node, name)) {
      const bool asked = name.empty() && (!options_.colormap.empty() || options_.color_range);
      if (!leaf.window && !asked) return std::nullopt;
      name = attribute_of(node, usual) ? usual : request_.dimensions[1].name;
    }
    const std::optional<Attribute> attribute = attribute_of(node, name);
    if (!attribute) return std::nullopt;
    const bool as_authored = leaf.window && same_name(name, usual);
    const Appearance& authored = node.appearance;
    Mapping mapping{*attribute,
                    as_authored && options_.colormap.empty()
                        ? colormap(authored.colormap, authored.colormap_table)
                        : colormap(options_.colormap, {}),
                    as_authored ? *leaf.window : range_of(*attribute)};
    if (options_.color_range && (options_.color_by.empty() || options_.color_by == name))
      mapping.window = *options_.color_range;
    in_force_.color_by = name;
    in_force_.color_range = mapping.window;
    in_force_.colormap = options_.colormap;
    if (as_authored && options_.colormap.empty() && !authored.colormap_table)
      in_force_.colormap = authored.colormap;
    if (options_.color_bar && (revealed_ || authored.visible))
      add_key(name, mapping, authored.gamma);
    return mapping;
  }

  // Its colours are sRGB, as those of the picture are.
  void add_key(const std::string& title, const Mapping& mapping, double gamma) {
    output::ColorKey key{.title = title, .range = mapping.window};
    for (int i = 0; i < 256; ++i) {
      const std::uint32_t light =
          mapping.map->colors[std::lround(255 * std::pow(i / 255.0, 1 / gamma))];
      std::uint32_t& shown = key.ramp.emplace_back();
      for (int shift = 0; shift < 24; shift += 8)
        shown |=
            std::lround(255 * srgb_from_linear(static_cast<float>(light >> shift & 0xFF) / 255))
            << shift;
    }
    const auto is_same = [&](const output::ColorKey& known) {
      return known.title == key.title && known.range == key.range && known.ramp == key.ramp;
    };
    if (std::ranges::none_of(whole_.color_keys, is_same))
      whole_.color_keys.push_back(std::move(key));
  }

  LeafStyle style_node(const Node& node) {
    LeafStyle style{.node = &node, .to_world = to_world(node)};
    if (node.kind != NodeKind::leaf) return style;
    style.shown = revealed_ || node.appearance.visible;
    style.look = std::make_shared<LayerLook>(look_of(node));
    in_force_.blend = style.look->blend;
    style.opacity = static_cast<float>(node.appearance.opacity * options_.opacity);
    if (options_.color) {
      std::ranges::transform(*options_.color, style.color.emplace().begin(), [](std::uint8_t byte) {
        return linear_from_srgb(static_cast<float>(byte) / 255);
      });
    } else {
      style.mapping = mapping_of(node);
    }
    for (std::size_t axis = 0; options_.clip && axis < store_.displayed.size(); ++axis) {
      style.filters.push_back({{.dimension = store_.displayed[axis]},
                               {{options_.clip->min[axis], options_.clip->max[axis]}}});
    }
    return style;
  }

  // A layer without the attribute is left alone. One that has it only in some levels shows no
  // other.
  void add_filters(LayerStyle& layer) const {
    for (const Where& where : options_.where) {
      const auto attribute_in = [&](const LeafStyle& style) {
        return style.look ? attribute_of(*style.node, where.attribute) : std::nullopt;
      };
      if (std::ranges::none_of(
              layer.nodes, [&](const LeafStyle& style) { return attribute_in(style).has_value(); }))
        continue;
      for (LeafStyle& style : layer.nodes) {
        const std::optional<Attribute> attribute = attribute_in(style);
        if (!attribute) {
          layer.only_finest = layer.only_finest || style.look;
          style.shown = false;
          continue;
        }
        Filter& filter = style.filters.emplace_back(Filter{*attribute, {}});
        std::span<const std::string> labels;
        double slack = 0;  // steps have been rounded in storing them
        if (const Dimension& own = store_.dimensions[attribute->dimension];
            attribute->array == nullptr) {
          labels = own.categories;
          slack = own.kind == DimensionKind::continuous ? 0 : 0.01 * own.step;
        }
        for (const Value& value : where.values) {
          const engine::Window window = engine::window_of(value, where.attribute, labels);
          filter.ranges.push_back({window.low - slack, window.high + slack});
        }
      }
    }
  }

  [[nodiscard]] std::optional<glm::dvec3> centre_of(const std::string& name) const {
    for (const bool whole_path : {true, false}) {
      for (const Node& node : name.empty() ? std::span<const Node>() : store_.nodes) {
        const std::string path = "/" + node.path;
        if (whole_path ? path != name && node.path != name : !path.ends_with("/" + name)) continue;
        const Box box = box_of(node.bounds, scene_.columns, node.to_scene);
        if (!box.empty()) return box.centre();
      }
    }
    return std::nullopt;
  }

  // By the name of a displayed dimension, or else by its place.
  [[nodiscard]] glm::dvec3 direction_named(char letter) const {
    int axis = letter - 'x';
    for (int i = 0; i < std::ssize(store_.displayed); ++i) {
      if (same_name(store_.dimensions[store_.displayed[i]].name, {&letter, 1})) axis = i;
    }
    return direction_of(static_cast<Axis>(axis));
  }

  const Store& store_;
  const engine::AuthoredRequest& request_;
  const engine::AuthoredPart& part_;
  const ViewOptions& options_;
  engine::AuthoredStyle& whole_;
  StoreStyle scene_;
  bool keeps_position_ = true;
  glm::dmat4 to_world_{1};  // from the store's scene
  Box box_;
  float near_fade_ = 0;
  std::map<std::string, std::shared_ptr<const Colormap>> colormaps_;
  std::vector<std::pair<Channel Geometry::*, Range>> ranges_;
  // Of the layer that is being styled. Its last leaf, which is of its finest level, speaks for it.
  bool revealed_ = false;
  LayerOptions in_force_;
};

}  // namespace

engine::AuthoredStyle style_store(const std::shared_ptr<const Store>& store,
                                  std::span<const std::size_t> tops,
                                  const engine::AuthoredRequest& request) {
  engine::AuthoredStyle whole;
  std::vector<LayerStyle> layers;
  StoreStyle scene;  // the same for every part
  for (const engine::AuthoredPart& part : request.parts) {
    Stylist stylist(store, request, part, whole);
    for (const std::size_t top : part.only ? tops.subspan(*part.only, 1) : tops)
      layers.push_back(stylist.style_layer(top));
    if (!scene.store) whole.opening = stylist.opening();
    scene = stylist.scene();
  }
  whole.grade = grade_of(store->viewer);
  whole.feeds = make_feeds(std::move(scene), std::move(layers), request.parts[0].options.threads);
  return whole;
}

}  // namespace lodestream::luxar
