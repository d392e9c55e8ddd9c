#include "lodestream/elements.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <atomic>
#include <numeric>

#include "base/bytes.hpp"
#include "base/fail.hpp"
#include "base/workers.hpp"
#include "engine/slicing/dimensions.hpp"
#include "formats/exporting.hpp"
#include "formats/formats.hpp"
#include "scene/camera.hpp"
#include "scene/line_record.hpp"
#include "scene/mesh_record.hpp"
#include "zarr/storage/stop_scope.hpp"

namespace lodestream {
namespace {

using stream::Channel;
using stream::ValueReader;

// A leaf, and which of its elements are taken. `indices` are empty if all are.
struct Taken {
  store::Node node;
  std::vector<std::uint32_t> indices{};
  std::size_t count = 0;
  std::size_t before = 0;  // in the leaves before it
};

class ElementReader {
 public:
  ElementReader(const std::shared_ptr<const store::Layer>& layer, const LayerInfo& info,
                const ElementQuery& query)
      : layer_(*layer),
        schema_(layer_.schema()),
        info_(info),
        corners_(schema_.kind == ElementKind::mesh    ? 3
                 : schema_.kind == ElementKind::lines ? 2
                                                      : 1),
        has_slice_(layer_.manifest().slice_count, true) {
    if (query.box) box_ = {to_glm(query.box->min), to_glm(query.box->max)};
    if (box_ && box_->empty()) fail<UsageError>("a box is its lower corner and then its upper");
    Scene::Data alone;
    alone.layers = {layer};
    const engine::Dimensions dimensions(alone);
    for (const Slice& slice : query.slices) add_slice(dimensions, slice);
    for (const Where& where : query.where) add_where(where);
  }

  [[nodiscard]] const Field& field_named(const std::string& name) const {
    const auto& known = info_.attributes;
    auto found = std::ranges::find(known, name);
    if (found == known.end())
      found = std::ranges::find_if(known,
                                   [&](const auto& own) { return engine::same_name(own, name); });
    if (found != known.end()) return *schema_.find(*found);
    fail("{}: has no attribute \"{}\", only {}", info_.name, name,
         known.empty() ? "a position" : fmt::format("{}", fmt::join(known, ", ")));
  }

  [[nodiscard]] std::vector<Taken> leaves(const Monitor& monitor) const {
    std::vector<Taken> found;
    std::vector<std::uint32_t> open;
    for (auto slice = static_cast<std::uint32_t>(has_slice_.size()); slice-- > 0;) {
      if (has_slice_[slice]) open.push_back(slice);
    }
    for (std::uint32_t seen = 0; !open.empty(); ++seen) {
      monitor.throw_if_cancelled();
      if (seen == layer_.manifest().node_count)
        zarr::fail_damaged(layer_.location(), "its nodes are no tree");
      const store::Node node = layer_.node(open.back());
      open.pop_back();
      if (box_ && box_->intersection(box_of(node)).empty()) continue;
      if (node.child_count == 0 && node.count > 0) found.push_back({node});
      for (std::uint32_t child = node.child_count; child-- > 0;)
        open.push_back(node.first_child + child);
    }
    return found;
  }

  void choose(Taken& leaf, ValueReader& reader) const {
    const store::Node& node = leaf.node;
    const bool inside =
        !box_ || (box_->contains(box_of(node).min) && box_->contains(box_of(node).max));
    leaf.count = node.count;
    if (inside && filters_.empty()) return;
    std::vector<bool> taken(node.count);
    for (std::size_t corner = 0; corner < corners_; ++corner) {
      std::vector<stream::Filter> filters = filters_;
      for (stream::Filter& filter : filters) filter.channel = at_corner(filter.channel, corner);
      std::vector<std::uint32_t> passed = reader.select(layer_, node, filters);
      for (int axis = 0; !inside && axis < 3 && !passed.empty(); ++axis) {
        const Channel channel = at_corner(Channel::of(schema_, schema_.position(), axis), corner);
        const Meaning meaning = meaning_of(channel);
        reader.read(layer_, node, channel, [&](auto stored) {
          std::erase_if(passed, [&](std::uint32_t index) {
            const double value = meaning(static_cast<double>(stored[index]));
            return value < box_->min[axis] || value > box_->max[axis];
          });
        });
      }
      for (const std::uint32_t index : passed) taken[index] = true;
    }
    for (std::uint32_t index = 0; index < node.count; ++index) {
      if (taken[index]) leaf.indices.push_back(index);
    }
    leaf.count = leaf.indices.size();
  }

  /// Without its data.
  [[nodiscard]] ElementValues describe(const Field& field, std::size_t count) const {
    ElementValues values{.name = field.name,
                         .type = static_cast<NumberType>(type_of(field)),
                         .shape = {count, corners_, components_of(field)},
                         .unit = field.unit,
                         .is_text = field.unit == formats::kTextUnit};
    if (field.categorical) values.labels = layer_.labels(field);
    return values;
  }

  [[nodiscard]] std::size_t element_size(const Field& field) const {
    return corners_ * components_of(field) * size_of(type_of(field));
  }

  void copy(const Taken& leaf, const Field& field, ValueReader& reader, std::byte* all) const {
    const std::size_t step = element_size(field);
    const ScalarType type = type_of(field);
    std::byte* into = all + leaf.before * step;
    for (std::size_t corner = 0; corner < corners_; ++corner) {
      for (std::uint32_t part = 0; part < components_of(field); ++part, into += size_of(type)) {
        const Channel channel = at_corner(Channel::of(schema_, field, part), corner);
        const Meaning meaning = meaning_of(channel);
        reader.read(layer_, leaf.node, channel, [&](auto stored) {
          for (std::size_t i = 0; i < leaf.count; ++i) {
            const auto value = stored[leaf.indices.empty() ? i : leaf.indices[i]];
            if (type == field.type && meaning.column.is_plain()) {
              formats::store(into + i * step, value);
            } else if (type == ScalarType::f32) {
              formats::store(into + i * step,
                             static_cast<float>(meaning(static_cast<double>(value))));
            } else {
              formats::store(into + i * step, meaning(static_cast<double>(value)));
            }
          }
        });
      }
    }
  }

 private:
  // What stored numbers stand for. LAS defines its own by a product and a sum; any other grid is
  // that of the decimals in a text.
  struct Meaning {
    formats::ExportColumn column;
    bool is_las;

    double operator()(double stored) const {
      return is_las ? stored * column.field.scale + column.field.shift : column.value(stored);
    }
  };

  [[nodiscard]] Meaning meaning_of(const Channel& channel) const {
    return {{"", {.name = {}, .scale = channel.scale, .shift = channel.shift}, 0},
            layer_.manifest().header_format == "las"};
  }

  [[nodiscard]] ScalarType type_of(const Field& field) const {
    const bool is_position = &field == &schema_.position();
    const bool plain = is_position
                           ? schema_.scale == glm::dvec3(1) && schema_.origin == glm::dvec3(0)
                           : field.scale == 1 && field.shift == 0;
    if (plain) return field.type;
    const bool is_rounded =
        schema_.kind == ElementKind::splats || schema_.kind == ElementKind::mesh;
    return is_rounded && !is_position ? ScalarType::f32 : ScalarType::f64;
  }

  [[nodiscard]] std::size_t components_of(const Field& field) const {
    return &field == &schema_.position() ? schema_.axis_names.size() : field.components;
  }

  [[nodiscard]] Box box_of(const store::Node& node) const {
    Box box;
    for (glm::dvec3 corner : {node.bounds.min, node.bounds.max}) {
      for (int axis = 0; axis < 3; ++axis)
        corner[axis] = meaning_of(Channel::of(schema_, schema_.position(), axis))(corner[axis]);
      box.add(corner);
    }
    return box;
  }

  [[nodiscard]] Channel at_corner(Channel channel, std::size_t corner) const {
    if (corner == 0) return channel;
    channel.field = schema_.kind == ElementKind::lines
                        ? &end_field(schema_, *channel.field)
                        : MeshLayout::of_mesh(schema_).at_corner(channel.field, corner);
    return channel;
  }

  void add_slice(const engine::Dimensions& dimensions, const Slice& slice) {
    const std::size_t index = dimensions.find(slice.dimension);
    const engine::Dimension& dimension = dimensions[index];
    const engine::LayerDimension& own = *dimensions.in_layer(0, index);
    engine::Window window = dimensions.window(index, slice.value);
    if (window.at_value && !dimension.steps.empty())
      window.low = window.high = dimension.steps[dimension.step_near(window.low)];
    const double rounding = dimension.steps.empty() ? 0 : dimension.rounding();
    const stream::Interval wanted{window.low - rounding, window.high + rounding};
    for (std::size_t i = 0; i < has_slice_.size(); ++i) {
      if (own.of_slice.empty() && own.periods.empty()) break;
      const Range held = own.periods.empty() ? Range{own.of_slice[i], own.of_slice[i]}
                                             : own.periods[own.period_of_slice[i]];
      if (held[1] < wanted.low || held[0] > wanted.high) has_slice_[i] = false;
    }
    if (own.of_slice.empty() || !own.periods.empty()) filters_.push_back({own.channel, {wanted}});
  }

  void add_where(const Where& where) {
    const auto& axes = schema_.axis_names;
    const auto axis = std::ranges::find_if(
        axes, [&](const std::string& name) { return engine::same_name(name, where.attribute); });
    const Field& field = axis != axes.end() ? schema_.position() : field_named(where.attribute);
    if (axis == axes.end() && field.components > 1) {
      fail("{}: {} is not one number or label; give --where another", info_.name, field.name);
    }
    stream::Filter filter{Channel::of(schema_, field, axis != axes.end() ? axis - axes.begin() : 0),
                          {}};
    std::span<const std::string> labels;
    if (field.categorical) labels = layer_.labels(field);
    for (const Value& value : where.values) {
      const engine::Window window = engine::window_of(value, where.attribute, labels);
      filter.intervals.push_back({window.low, window.high});
    }
    filters_.push_back(std::move(filter));
  }

  const store::Layer& layer_;
  const Schema& schema_;
  const LayerInfo& info_;
  std::size_t corners_;
  std::optional<Box> box_;
  std::vector<bool> has_slice_;
  std::vector<stream::Filter> filters_;
};

// `Scene::layers` has those of native and of authored stores in the order of their sources.
const std::shared_ptr<const store::Layer>& native_layer(const Scene& scene,
                                                        std::span<const LayerInfo> infos,
                                                        std::size_t index) {
  if (index >= infos.size())
    fail<UsageError>("the scene has {} layers, so none has the index {}", infos.size(), index);
  const auto is_native = [&](const LayerInfo& info) {
    return std::ranges::count(scene.data().authored, info.source, &Scene::Data::Authored::source) ==
           0;
  };
  if (!is_native(infos[index])) {
    fail("{}: a Luxar store can be drawn, described and validated, but not read; read its input",
         infos[index].name);
  }
  return scene.data().layers[std::ranges::count_if(infos.first(index), is_native)];
}

}  // namespace

std::vector<ElementValues> read_elements(const Scene& scene, const ElementQuery& query,
                                         Monitor& monitor) {
  const zarr::StopScope scope(monitor);
  const std::vector<LayerInfo> infos = scene.layers();
  const auto& layer = native_layer(scene, infos, query.layer);
  const ElementReader elements(layer, infos[query.layer], query);
  std::vector<const Field*> fields = {&layer->schema().position()};
  for (const std::string& name : query.attributes.value_or(infos[query.layer].attributes))
    fields.push_back(&elements.field_named(name));

  std::vector<Taken> leaves = elements.leaves(monitor);
  Workers workers(query.threads);
  std::vector<ValueReader> readers(workers.count());
  const auto for_each_leaf = [&](std::string_view stage,
                                 const std::function<void(Taken&, ValueReader&)>& use) {
    std::atomic<std::uint64_t> done = 0;
    workers.for_each(leaves.size(), [&](std::size_t index, unsigned worker) {
      const zarr::StopScope own(monitor);
      monitor.throw_if_cancelled();
      use(leaves[index], readers[worker]);
      monitor.progress(stage, ++done, leaves.size());
    });
  };
  for_each_leaf("Searching",
                [&](Taken& leaf, ValueReader& reader) { elements.choose(leaf, reader); });
  std::erase_if(leaves, [](const Taken& leaf) { return leaf.count == 0; });
  std::size_t count = 0;
  for (Taken& leaf : leaves) leaf.before = std::exchange(count, count + leaf.count);

  std::uint64_t bytes = 0;
  for (const Field* field : fields) bytes += count * elements.element_size(*field);
  if (bytes > available_memory()) {
    fail("{}: these {} elements take {}, which is more than there is; read a smaller box or slice",
         infos[query.layer].name, count, format_bytes(bytes));
  }
  std::vector<ElementValues> all;
  for (const Field* field : fields) {
    monitor.throw_if_cancelled();
    all.push_back(elements.describe(*field, count));
    all.back().data.resize(count * elements.element_size(*field));
  }
  for_each_leaf("Reading", [&](Taken& leaf, ValueReader& reader) {
    for (std::size_t i = 0; i < fields.size(); ++i)
      elements.copy(leaf, *fields[i], reader, all[i].data.data());
  });
  return all;
}

}  // namespace lodestream
