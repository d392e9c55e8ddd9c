#include "engine/slicing/dimensions.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include "base/fail.hpp"
#include "base/natural_order.hpp"
#include "engine/styling/authored.hpp"
#include "formats/table/names.hpp"
#include "scene/camera.hpp"
#include "scene/line_record.hpp"
#include "scene/statistics.hpp"

namespace lodestream::engine {
namespace {

template <class T, class Less = std::less<>>
void keep_distinct(std::vector<T>& values, Less less = {}) {
  std::ranges::sort(values, less);
  values.erase(std::ranges::unique(values).begin(), values.end());
}

// Fills the gaps of an even grid, keeping the values that there are as they are.
std::vector<double> with_empty_steps(const std::vector<double>& values) {
  const auto step = even_step(values);
  if (!step) return values;
  std::vector<double> steps = {values.front()};
  for (const double value : std::span(values).subspan(1)) {
    while (value - steps.back() > 1.5 * *step) steps.push_back(steps.back() + *step);
    steps.push_back(value);
  }
  return steps;
}

double length_of(const stream::Interval& range) {
  return range.high - range.low;
}

// A fifth of the steps, but from 5 to 20 of them, or a tenth of a continuum.
double usual_trail(const Dimension& time) {
  if (time.steps.size() < 2) return length_of(time.range) / 10;
  const auto steps = static_cast<double>(time.steps.size() - 1);
  return std::clamp(std::round(steps / 5), 5.0, 20.0) * length_of(time.range) / steps;
}

}  // namespace

std::size_t Dimension::step_near(double value) const {
  const auto above =
      static_cast<std::size_t>(std::ranges::lower_bound(steps, value) - steps.begin());
  if (above == 0) return 0;
  return above == steps.size() || value - steps[above - 1] < steps[above] - value ? above - 1
                                                                                  : above;
}

double Dimension::rounding() const {
  const double step = length_of(range) / static_cast<double>(steps.size());
  const double digits = 1e-7 * std::max(std::abs(range.low), std::abs(range.high));
  return step > 0 ? std::min(digits, 0.01 * step) : digits;
}

Dimensions::Dimensions(const Scene::Data& scene, std::optional<double> trail)
    : by_layer_(scene.layers.size()) {
  Box bounds;
  const Schema* named = nullptr;
  for (const auto& layer : scene.layers) {
    bounds.add(layer->manifest().bounds);
    if (named == nullptr || layer->schema().axis_names.size() > named->axis_names.size())
      named = &layer->schema();
  }
  for (int axis = 0; named != nullptr && axis < std::ssize(named->axis_names); ++axis) {
    all_.push_back({.name = named->axis_names[axis],
                    .unit = named->position().unit,
                    .position_axis = axis,
                    .range = {bounds.min[axis], bounds.max[axis]}});
    for (std::size_t i = 0; i < scene.layers.size(); ++i) {
      const Schema& schema = scene.layers[i]->schema();
      by_layer_[i].emplace_back(
          LayerDimension{stream::Channel::of(schema, schema.position(), axis)});
    }
  }
  std::vector<Dimension> authored;
  for (const AuthoredScene* store : stores_of(scene))
    std::ranges::move(store->dimensions(), std::back_inserter(authored));
  for (const Dimension& own : authored) {
    if (own.position_axis) add_authored(own);
  }
  for (std::size_t i = 0; i < scene.layers.size(); ++i) {
    std::span<const store::Dimension> own = scene.layers[i]->manifest().dimensions;
    // Tracks have their time first and their periods last.
    if (track_time(scene.layers[i]->schema()) != nullptr) own = own.subspan(1, own.size() - 2);
    for (const store::Dimension& each : own) add(i, *scene.layers[i], each);
  }
  for (std::size_t i = 0; i < scene.layers.size(); ++i) {
    if (track_time(scene.layers[i]->schema()) != nullptr) add_tracks(i, *scene.layers[i]);
  }
  for (std::size_t i = 0; i < all_.size(); ++i) {
    if (all_[i].kind != DimensionKind::continuous) settle_steps(i, scene);
    if (all_[i].trail)
      all_[i].trail =
          std::min(trail.value_or(usual_trail(all_[i])), 1e6 * length_of(all_[i].range));
  }
  for (const Dimension& own : authored) {
    if (!own.position_axis) add_authored(own);
  }
}

// Labels keep their author's order, after any that the scene has already.
void Dimensions::add_authored(const Dimension& own) {
  const auto shared = std::ranges::find_if(all_, [&](const Dimension& known) {
    return known.position_axis == own.position_axis &&
           (own.position_axis || same_name(known.name, own.name));
  });
  if (shared == all_.end()) return all_.push_back(own);
  if (shared->kind != own.kind) {
    fail(
        "the dimension {} is {} in one source and {} in another; rename one, or build it with "
        "--dim",
        own.name, kDimensionKindNames[static_cast<int>(shared->kind)],
        kDimensionKindNames[static_cast<int>(own.kind)]);
  }
  shared->only_of_tracks = false;
  if (own.kind == DimensionKind::categorical) {
    const std::set<std::string> known(shared->labels.begin(), shared->labels.end());
    for (const std::string& label : own.labels) {
      if (known.contains(label)) continue;
      shared->steps.push_back(static_cast<double>(shared->labels.size()));
      shared->labels.push_back(label);
    }
    shared->range.high = shared->steps.back();
    return;
  }
  shared->range = {std::min(shared->range.low, own.range.low),
                   std::max(shared->range.high, own.range.high)};
  shared->steps.insert(shared->steps.end(), own.steps.begin(), own.steps.end());
  keep_distinct(shared->steps);
  if (!shared->opening) shared->opening = own.opening;
}

// Finds or adds the dimension of this name, and widens it to `range`.
std::size_t Dimensions::share(const Field& field, DimensionKind kind, stream::Interval range) {
  auto found = std::ranges::find_if(all_, [&](const Dimension& known) {
    return !known.position_axis && same_name(known.name, field.name);
  });
  if (found == all_.end()) {
    found =
        all_.insert(found, {.name = field.name, .unit = field.unit, .kind = kind, .range = range});
  }
  found->range = {std::min(found->range.low, range.low), std::max(found->range.high, range.high)};
  return static_cast<std::size_t>(found - all_.begin());
}

// Tracks can be cut anywhere, so their time is of whatever kind other layers have made it.
void Dimensions::add_tracks(std::size_t layer_index, const store::Layer& layer) {
  const Field& field = *track_time(layer.schema());
  LineHeader header = LineHeader::decode(layer.read_header()).value_or(LineHeader());
  const store::Dimension& own = layer.manifest().dimensions.front();
  const DimensionKind kind =
      header.steps.empty() ? DimensionKind::continuous : DimensionKind::discrete;
  const std::size_t known = all_.size();
  const std::size_t index = share(field, kind, {own.min, own.max});
  Dimension& shared = all_[index];
  if (shared.kind == DimensionKind::categorical) {
    fail("{}: its dimension {} is numbers, but that of another layer is text; rename one",
         layer.manifest().name, field.name);
  }
  shared.trail = 0;
  shared.only_of_tracks = shared.only_of_tracks || index == known;
  if (shared.only_of_tracks && kind == DimensionKind::continuous) shared.kind = kind;

  LayerDimension mine{.channel = stream::Channel::of(layer.schema(), field, 0),
                      .values = std::move(header.steps),
                      .periods = std::move(header.periods)};
  for (const store::Slice& slice : layer.slices()) {
    const double period = slice.coordinates.empty() ? -1 : slice.coordinates.back();
    if (period < 0 || period >= static_cast<double>(mine.periods.size()))
      zarr::fail_damaged(layer.location(), "the periods of its tracks are missing");
    mine.period_of_slice.push_back(static_cast<std::size_t>(period));
  }
  by_layer_[layer_index].resize(all_.size());
  by_layer_[layer_index][index] = std::move(mine);
}

void Dimensions::add(std::size_t layer_index, const store::Layer& layer,
                     const store::Dimension& own) {
  const Field& field = layer.schema().fields[own.field];
  const std::size_t index = share(field, own.kind, {own.min, own.max});
  Dimension& shared = all_[index];
  if (shared.kind != own.kind) {
    fail(
        "{}: its dimension {} is {}, but that of another layer is {}; build them alike, with --dim "
        "{}:continuous or :discrete",
        layer.manifest().name, field.name, kDimensionKindNames[static_cast<int>(own.kind)],
        kDimensionKindNames[static_cast<int>(shared.kind)], field.name);
  }

  LayerDimension mine{stream::Channel::of(layer.schema(), field, 0)};
  const auto slicing = layer.manifest().slicing_fields();
  const auto place = static_cast<std::size_t>(std::ranges::find(slicing, &field) - slicing.begin());
  if (own.kind != DimensionKind::continuous) {
    for (const store::Slice& slice : layer.slices())
      mine.of_slice.push_back(slice.coordinates[place]);
  }
  if (own.kind == DimensionKind::categorical) {
    const auto& labels = layer.labels(field);
    if (std::ranges::max(mine.of_slice) >= double(labels.size()) ||
        std::ranges::min(mine.of_slice) < 0) {
      zarr::fail_damaged(layer.location(), fmt::format("the labels of {} are missing", field.name));
    }
    shared.labels.insert(shared.labels.end(), labels.begin(), labels.end());
  }
  by_layer_[layer_index].resize(all_.size());
  by_layer_[layer_index][index] = std::move(mine);
}

// Each layer has numbered its own labels, so they are numbered again for the scene.
void Dimensions::settle_steps(std::size_t dimension, const Scene::Data& scene) {
  Dimension& shared = all_[dimension];
  keep_distinct(shared.labels, natural_less);
  for (std::size_t i = 0; i < by_layer_.size(); ++i) {
    if (in_layer(i, dimension) == nullptr) continue;
    LayerDimension& own = *by_layer_[i][dimension];
    if (shared.kind == DimensionKind::categorical) {
      const auto& labels = scene.layers[i]->labels(*own.channel.field);
      for (double& value : own.of_slice) {
        const auto found = std::ranges::lower_bound(
            shared.labels, labels[static_cast<std::size_t>(value)], natural_less);
        value = static_cast<double>(found - shared.labels.begin());
      }
    }
    if (own.periods.empty()) own.values = own.of_slice;
    keep_distinct(own.values);
    if (own.values.empty()) continue;
    own.tolerance = 0.5 * even_step(own.values).value_or(std::numeric_limits<double>::infinity());
    shared.steps.insert(shared.steps.end(), own.values.begin(), own.values.end());
  }
  keep_distinct(shared.steps);
  shared.steps = with_empty_steps(shared.steps);
  shared.range = {shared.steps.front(), shared.steps.back()};
}

const LayerDimension* Dimensions::in_layer(std::size_t layer, std::size_t dimension) const {
  const auto& own = by_layer_[layer];
  return dimension < own.size() && own[dimension] ? &*own[dimension] : nullptr;
}

bool Dimensions::is_native(std::size_t dimension) const {
  return std::ranges::any_of(
      by_layer_, [&](const auto& own) { return dimension < own.size() && own[dimension]; });
}

std::size_t Dimensions::find(std::string_view name) const {
  auto found = std::ranges::find(all_, name, &Dimension::name);
  if (found == all_.end()) {
    found = std::ranges::find_if(
        all_, [&](const Dimension& known) { return same_name(known.name, name); });
  }
  if (found == all_.end()) {
    found = std::ranges::find_if(all_, [&](const Dimension& known) {
      const std::array column = {formats::Column{known.name}};
      return known.position_axis ? same_name(kAxisNames[*known.position_axis], name)
                                 : same_name("time", name) && formats::Names(column).is_time(0);
    });
  }
  if (found == all_.end()) {
    fail("the scene has no dimension \"{}\", only {}; --dim makes one of a column", name,
         fmt::join(all_ | std::views::transform(&Dimension::name), ", "));
  }
  return static_cast<std::size_t>(found - all_.begin());
}

Window Dimensions::window(std::size_t dimension, const Value& value) const {
  const Dimension& known = all_[dimension];
  const Window asked = window_of(value, known.name, known.labels);
  const auto [low, high] = known.range;
  // Half a step, or for a continuum as much again, since points have a size.
  const double slack = known.steps.size() > 1 ? 0.5 * (high - low) / double(known.steps.size() - 1)
                       : known.steps.empty()  ? std::max(high - low, 1.0)
                                              : 1e-6 * std::abs(low);
  if (asked.high < low - slack || asked.low > high + slack) {
    fail("{} runs from {} to {}; slice it within that", known.name, low, high);
  }
  if (asked.at_value && known.trail && !known.steps.empty()) {
    const double step = known.steps[known.step_near(asked.low)];
    return {step, step, true};
  }
  if (asked.at_value) return asked;
  return {std::max(asked.low, low - slack), std::min(asked.high, high + slack)};
}

Layout::Layout(const Dimensions& dimensions, const Scene::Data& scene, const ViewOptions& options) {
  std::vector<std::size_t> shown;
  shown.reserve(3);
  for (const std::string& name : options.axes) shown.push_back(dimensions.find(name));
  for (std::size_t i = 0; options.axes.empty() && i < dimensions.all().size(); ++i) {
    if (dimensions[i].position_axis) shown.push_back(i);
  }
  flat = shown.size() == 2;
  std::ranges::copy(shown, axes.begin());
  if (axes[0] == axes[1] || axes[0] == axes[2] || axes[1] == axes[2]) {
    fail<UsageError>("--axes names a dimension twice");
  }
  for (std::size_t i = 0; i < dimensions.all().size(); ++i) {
    if (dimensions[i].kind != DimensionKind::continuous || displays(i)) continue;
    hidden.push_back(i);
    if (!axes[2] && dimensions[i].position_axis) axes[2] = i;
  }

  // Another dimension keeps its own scale unless that would make it a sliver or a tower.
  const Schema* first = scene.layers.empty() ? nullptr : &scene.layers.front()->schema();
  double longest = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const auto own = axes[axis] ? dimensions[*axes[axis]].position_axis : std::nullopt;
    if (own && first != nullptr) stretch[axis] = first->stretch[*own];
    if (own) longest = std::max(longest, stretch[axis] * length_of(dimensions[*axes[axis]].range));
  }
  for (std::size_t axis = 0; axis < shown.size(); ++axis) {
    const double length = length_of(dimensions[shown[axis]].range);
    if (dimensions[shown[axis]].position_axis || length == 0) continue;
    if (longest == 0) longest = length;
    if (length < 0.1 * longest || length > 10 * longest)
      stretch[static_cast<int>(axis)] = 0.6 * longest / length;
  }

  const Axis usual_up = first == nullptr ? Axis::y : options.axes.empty() ? first->up : Axis::z;
  up = direction_of(options.up.value_or(usual_up));
  if (!flat) return;
  // A flat view looks down its third axis, from the side from which nothing is mirrored.
  if (up.z != 0) up = {0, 1, 0};
  if ((shown[1] + 3 - shown[0]) % 3 == 2) stretch.z = -stretch.z;
  if (up.x + up.y < 0) {
    stretch *= glm::dvec3(1 + 2 * up.x, 1 + 2 * up.y, -1);
    up = -up;
  }
}

bool Layout::displays(std::size_t dimension) const {
  return axes[0] == dimension || axes[1] == dimension || (!flat && axes[2] == dimension);
}

}  // namespace lodestream::engine
