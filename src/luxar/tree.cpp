#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <glm/gtc/type_ptr.hpp>
#include <limits>
#include <numeric>
#include <utility>

#include "luxar/names.hpp"
#include "luxar/parsing.hpp"

namespace lodestream::luxar {
namespace {

constexpr std::size_t kMaxWarnings = 10;
constexpr std::size_t kMaxNameLength = 64;

glm::dmat4 read_transform(const Attributes& attributes) {
  const std::vector values = attributes.numbers("transform", 16);
  if (values.empty()) return {1};
  glm::dmat4 matrix = glm::make_mat4(values.data());
  for (int column = 0; column < 4; ++column) {
    const double affine = column == 3 ? 1 : 0;
    if (std::abs(std::exchange(matrix[column][3], affine) - affine) > 0.001) {
      attributes.damaged("its transform is not affine and stored column by column");
    }
  }
  return matrix;
}

/// `outer` after the entry of an `nd_transform`.
AxisMap compose(const AxisMap& outer, const Attributes& entry) {
  const bool scaled = entry.has("scale") || entry.has("offset");
  const std::vector order = entry.numbers("permutation");
  if ((scaled && (outer.permutation || !order.empty())) ||
      (!order.empty() && (outer.scale != 1 || outer.offset != 0))) {
    entry.damaged("a dimension is both permuted and scaled by \"nd_transform\"");
  }
  AxisMap map = outer;
  map.scale *= entry.number("scale").value_or(1);
  map.offset += outer.scale * entry.number("offset").value_or(0);
  if (!std::isnormal(map.scale) || !std::isfinite(map.offset)) {
    entry.damaged("\"nd_transform\" has a scale of 0, or is out of range");
  }
  if (order.empty()) return map;

  std::vector sorted = order;
  std::ranges::sort(sorted);
  std::vector<std::uint32_t> composed(order.size());
  std::iota(composed.begin(), composed.end(), 0);
  if (!std::ranges::equal(sorted, composed) ||
      (outer.permutation && outer.permutation->size() != order.size())) {
    entry.damaged("\"permutation\" does not list each category once");
  }
  std::ranges::transform(order, composed.begin(), [&](std::uint32_t value) {
    return outer.permutation ? (*outer.permutation)[value] : value;
  });
  map.permutation = std::make_shared<std::vector<std::uint32_t>>(std::move(composed));
  return map;
}

Blend blend_named(const std::string& name) {
  const auto* known = std::ranges::find(kBlendNames, name);
  return known == kBlendNames.end() ? Blend::normal
                                    : static_cast<Blend>(known - kBlendNames.begin());
}

bool has_gain(const Attributes& attributes) {
  return attributes.number("intensity").value_or(1) != 1 ||
         attributes.number("offset").value_or(0) != 0;
}

class TreeReader {
 public:
  TreeReader(Members& members, Store& store, std::vector<std::string>& left_out)
      : members_(members), store_(store), left_out_(left_out) {}

  /// Adds the node at `path` and all below it. The root's `parent` is 0.
  void add(const std::string& path, std::size_t parent, bool layer_has_gain) {
    const Attributes attributes = members_.attributes(path);
    const std::string type = attributes.text("type", "group");
    const auto* leaf_type = std::ranges::find(kLeafTypes, type);
    if (leaf_type == kLeafTypes.end() && type != "group" && type != "scene") {
      left_out_.push_back(type == "sound" ? type : fmt::format("nodes of type {:.40?}", type));
      return;
    }
    Node node = place(attributes, path, parent);
    if (type != "scene") restyle(attributes, node);
    if (node.is_layer) layer_has_gain = has_gain(attributes);
    if (leaf_type != kLeafTypes.end()) {
      make_leaf(attributes, static_cast<ElementKind>(leaf_type - kLeafTypes.begin()),
                layer_has_gain, node);
    } else if (const std::string kind = attributes.text("kind"); kind == "lod") {
      node.kind = NodeKind::levels;
    } else if (kind == "partition") {
      node.kind = NodeKind::partition;
    }

    std::vector<Node>& nodes = store_.nodes;
    const std::size_t index = nodes.size();
    nodes.push_back(std::move(node));
    if (index != 0) nodes[parent].children.push_back(index);
    if (nodes[index].kind == NodeKind::leaf) return;
    for (const std::string& child : children_of(path)) add(child, index, layer_has_gain);
    if (nodes[index].kind != NodeKind::levels) return;
    const std::string mended = read_levels(members_, nodes[index], nodes);
    if (!mended.empty()) warn(attributes, mended);
  }

 private:
  void warn(const Attributes& attributes, const std::string& text) {
    if (store_.warnings.size() >= kMaxWarnings) return;
    store_.warnings.push_back(fmt::format("{}: {}", attributes.place(), text));
  }

  /// In their order, and without the groups that hold foreign data.
  [[nodiscard]] std::vector<std::string> children_of(const std::string& path) const {
    std::vector<std::pair<double, std::string>> ranked;
    for (std::string& child : members_.groups_in(path)) {
      const Attributes attributes = members_.attributes(child);
      if (child == "overlays" || (!attributes.has("type") && !attributes.has("kind"))) continue;
      ranked.emplace_back(
          attributes.number("child_index").value_or(std::numeric_limits<double>::infinity()),
          std::move(child));
    }
    std::ranges::sort(ranked);
    std::vector<std::string> children;
    children.reserve(ranked.size());
    for (auto& entry : ranked) children.push_back(std::move(entry.second));
    return children;
  }

  [[nodiscard]] Node place(const Attributes& attributes, const std::string& path,
                           std::size_t parent) const {
    Node node;
    node.path = path;
    node.parent = parent;
    if (!path.empty()) {
      const Node& above = store_.nodes[parent];
      node.to_scene = above.to_scene;
      node.axis_maps = above.axis_maps;
      node.appearance = above.appearance;
    }
    node.transform = read_transform(attributes);
    node.to_scene *= node.transform;
    if (!std::ranges::all_of(std::span(glm::value_ptr(node.to_scene), 16),
                             [](double value) { return std::isfinite(value); })) {
      attributes.damaged("its transform is out of range");
    }
    if (attributes.has("nd_transform")) {
      const Attributes entries = attributes.object("nd_transform");
      auto maps = node.axis_maps ? *node.axis_maps : std::vector<AxisMap>(store_.dimensions.size());
      for (std::size_t at = 0; at < maps.size(); ++at) {
        maps[at] = compose(maps[at], entries.object(store_.dimensions[at].name));
      }
      node.axis_maps = std::make_shared<std::vector<AxisMap>>(std::move(maps));
    }
    node.bounds = read_bounds(attributes);
    node.lod_bounds = read_extents(attributes, "lod_bounds");
    const Attributes statistics = attributes.object("level_stats");
    node.quality = statistics.number("quality");
    node.reference_energy = statistics.number("reference_energy");
    return node;
  }

  void restyle(const Attributes& attributes, Node& node) {
    Appearance& look = node.appearance;
    look.opacity *= attributes.number("opacity").value_or(1);
    look.intensity *= attributes.number("intensity").value_or(1);
    look.gamma *= attributes.number("gamma").value_or(1);
    look.absorption *= attributes.number("absorption").value_or(1);
    look.display_gain *= attributes.number("display_gain").value_or(1);
    look.offset += attributes.number("offset").value_or(0);
    if (!std::isfinite(static_cast<float>(look.opacity + look.intensity + look.gamma +
                                          look.absorption + look.display_gain + look.offset))) {
      attributes.damaged("its appearance is out of range");
    }
    look.layer_order = attributes.number("layer_order").value_or(look.layer_order);
    look.visible = look.visible && attributes.flag("visible", true);
    node.is_layer = attributes.flag("layer");
    if (attributes.has("blending_mode")) look.blend = blend_named(attributes.text("blending_mode"));
    if (attributes.has("join")) look.mitred = attributes.text("join") != "none";
    if (!attributes.has("colormap")) return;

    look.colormap = attributes.text("colormap").substr(0, kMaxNameLength);
    look.colormap_table = {};
    if (look.colormap != "custom") return;
    const Channel table = members_.channel(node.path, "colormap_lut");
    if (table.rows() == 256 && (table.columns() == 3 || table.columns() == 4)) {
      look.colormap_table = table;
    } else {
      look.colormap = "viridis";
      warn(attributes, "its colormap_lut is not 256 colours, so viridis is used");
    }
  }

  void make_leaf(const Attributes& attributes, ElementKind kind, bool layer_has_gain, Node& node) {
    node.kind = NodeKind::leaf;
    node.leaf = read_leaf(members_, node.path, kind, store_.dimensions);
    Appearance& look = node.appearance;
    look.opacity = std::clamp(look.opacity, 0.0, 1.0);
    look.gamma = std::clamp(look.gamma, 0.1, 10.0);
    for (double* factor : {&look.intensity, &look.absorption, &look.display_gain}) {
      *factor = std::max(*factor, 0.0);
    }
    look.blend = look.blend.value_or(kind == ElementKind::mesh ? Blend::opaque : Blend::additive);
    if (kind == ElementKind::mesh && look.blend == Blend::volumetric) look.blend = Blend::opaque;
    if (attributes.text("material") == "physical") {
      left_out_.emplace_back("physical materials");
      look.blend = look.opacity < 1 ? Blend::normal : Blend::opaque;
    }
    if (node.leaf.increments[0].texture_format.encoding == "ktx2")
      left_out_.emplace_back("KTX2 textures");
    const bool splats = kind == ElementKind::splats;
    if (look.colormap.empty() || !(splats || node.leaf.increments[0].scalars)) return;

    // A gain on the leaf or its layer is the window itself. One from elsewhere adjusts the data's.
    double gain = look.intensity;
    double offset = look.offset;
    if (!has_gain(attributes) && !layer_has_gain) {
      const Range range = data_range(node, splats ? "amplitude_data_range" : "scalar_data_range");
      node.leaf.window = range;
      if ((gain == 1 && offset == 0) || range[0] == range[1]) return;
      gain /= range[1] - range[0];
      offset -= range[0] / (range[1] - range[0]);
    }
    node.leaf.window =
        std::abs(gain) < 1e-10 ? Range{0, 1} : Range{-offset / gain, (1 - offset) / gain};
  }

  [[nodiscard]] Range data_range(const Node& node, const char* key) const {
    std::vector ends = members_.attributes(node.path).numbers(key, 2);
    if (!ends.empty()) return {ends[0], ends[1]};
    for (const Geometry& increment : node.leaf.increments) {
      for (const double end : members_.attributes(increment.path).numbers(key, 2))
        ends.push_back(end);
    }
    return ends.empty() ? Range{0, 1} : Range{std::ranges::min(ends), std::ranges::max(ends)};
  }

  Members& members_;
  Store& store_;
  std::vector<std::string>& left_out_;
};

}  // namespace

Extents read_extents(const Attributes& attributes, std::string_view key) {
  const Attributes corners = attributes.object(key);
  Extents extents{corners.numbers("min"), corners.numbers("max")};
  return extents.min.size() == extents.max.size() ? extents : Extents{};
}

Extents read_bounds(const Attributes& attributes) {
  const Extents bounds = read_extents(attributes, "position_bounds");
  return bounds.empty() ? read_extents(attributes, "center_bounds") : bounds;
}

void read_tree(Members& members, Store& store, std::vector<std::string>& left_out) {
  TreeReader(members, store, left_out).add("", 0, false);
  if (store.nodes.empty()) members.attributes("").damaged("its root is of an unknown type");
}

}  // namespace lodestream::luxar
