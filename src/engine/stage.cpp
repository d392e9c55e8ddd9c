#include "engine/stage.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <glm/geometric.hpp>
#include <numeric>

#include "base/bytes.hpp"
#include "base/fail.hpp"
#include "base/workers.hpp"
#include "engine/overview.hpp"
#include "scene/statistics.hpp"
#include "stream/point_loader.hpp"

namespace lodestream {

std::uint64_t default_budget() {
  return lod::default_budget(available_memory());
}

namespace engine {
namespace {

constexpr int kLongestSide = 16384;
constexpr double kWidestPoint = 256;
constexpr unsigned kMostThreads = 1024;

// A coarse level is refined once its cells are this many pixels wide.
constexpr double kTolerance = 1.5;

// Points without radii are cut at a value of a further dimension by this share of its range.
constexpr double kSlabShare = 0.02;

constexpr std::size_t kNodesForExposure = 8;

// Half of all the light is to lie in pixels brighter than `kMiddle`, as far as that leaves the
// brightest few pixels between a good level and one that washes them out.
double exposure_for(std::vector<double> lights) {
  constexpr double kMiddle = 1.5;
  constexpr double kLeastBright = 2;
  constexpr double kMostBright = 12;
  if (lights.empty()) return 1;
  const double bright = quantile(lights, 0.995);
  const double total = std::reduce(lights.begin(), lights.end());
  double middle = bright;
  // The light above a level only grows as the level falls, so a few steps down find it.
  for (; middle > bright * kMiddle / kMostBright; middle *= 0.9) {
    const double above = std::transform_reduce(lights.begin(), lights.end(), 0.0, std::plus(),
                                               [=](double x) { return x > middle ? x : 0; });
    if (above > total / 2) break;
  }
  return std::max(kMiddle / middle, kLeastBright / bright);
}

render::Look look_for(const Styling& styling, const ViewOptions& options) {
  return {.point_size = options.point_size,
          .spacing_unit = styling.spacing_unit,
          .eye_dome_lighting = options.eye_dome_lighting,
          .background = options.background.value_or(std::array<std::uint8_t, 3>{}),
          .alpha = !options.background,
          .blend = options.blend,
          .usual_radius = styling.layers.front()->usual_radius / styling.spacing_unit};
}

}  // namespace

void check(const ViewOptions& options) {
  const auto require = [](bool holds, const char* rule) {
    if (!holds) throw UsageError(rule);
  };
  require(std::min(options.width, options.height) >= 1 &&
              std::max(options.width, options.height) <= kLongestSide,
          "--size must be from 1 to 16384 pixels each way");
  require(options.detail > 0 && std::isfinite(options.detail), "--detail must be above 0");
  require(options.level.value_or(1) >= 1, "--level counts from 1, the coarsest");
  require(options.point_size.value_or(1) >= 1 && options.point_size.value_or(1) <= kWidestPoint,
          "--point-size must be auto, or from 1 to 256 pixels");
  require(options.threads <= kMostThreads, "--threads must be 1024 at most");
  require(!options.clip || !Box{to_glm(options.clip->min), to_glm(options.clip->max)}.empty(),
          "--clip takes the lower corner first: X0,Y0,Z0,X1,Y1,Z1");
  require(options.exposure > 0 && options.exposure < 1e9, "--exposure must be above 0");
  require(options.axes.size() != 1 && options.axes.size() <= 3,
          "--axes takes two or three dimensions");
  if (!options.colormap.empty()) std::ignore = Colormap::named(options.colormap);
  if (options.device == Device::gpu) fail("there is no GPU renderer; pass --device cpu");
}

const char* fault_of(const Pose& pose) {
  constexpr double kFarthest = 1e15;
  const auto usable = [](const Vector& v) {
    return std::ranges::all_of(v, [](double x) { return std::abs(x) <= kFarthest; });
  };
  if (!usable(pose.position) || !usable(pose.target)) return "its coordinates are out of range";
  if (glm::distance(to_glm(pose.position), to_glm(pose.target)) < 1 / kFarthest) {
    return "its position and target must differ";
  }
  if (pose.up && (!usable(*pose.up) || glm::length(to_glm(*pose.up)) == 0))
    return "its up must have a length";
  if (!(pose.fov > 0 && pose.fov < 180)) return "its fov must be between 0 and 180 degrees";
  return nullptr;
}

Stage::Stage(const Scene& scene, const ViewOptions& options, lod::Mode mode, Monitor& monitor)
    : scene_(scene),
      options_(options),
      mode_(mode),
      budget_(options.budget ? *options.budget : default_budget()),
      dimensions_(scene.data()),
      layout_(dimensions_, scene.data(), options),
      styling_(style_scene(scene.data(), dimensions_, layout_, options, monitor)),
      look_(look_for(styling_, options)),
      renderer_(render::make_cpu_renderer(options.threads)),
      lengths_(dimensions_.all().size()) {
  std::uint32_t levels = 0;
  for (const auto& layer : scene.data().layers) levels = std::max(levels, layer->manifest().levels);
  if (options.level > levels) {
    monitor.warn(
        fmt::format("there is no level {}; showing the finest, {}", *options.level, levels));
  }
  const stream::Interval depths =
      layout_.axes[2] ? dimensions_[*layout_.axes[2]].range : stream::Interval();
  eye_height_ = std::max(depths.low * layout_.stretch.z, depths.high * layout_.stretch.z) +
                styling_.spacing_unit;
  for (const auto& style : styling_.layers) eye_height_ += style->overhang;

  choose_start();
  if (styling_.layers.front()->format.light) look_.exposure = automatic_exposure();
  look_.exposure *= options.exposure;
}

void Stage::choose_start() {
  const bool has_radii = std::ranges::any_of(
      styling_.layers, [](const auto& style) { return style->format.sizing == Sizing::own; });
  for (std::size_t i = 0; i < dimensions_.all().size(); ++i) {
    const Dimension& dimension = dimensions_[i];
    const auto [low, high] = dimension.range;
    const bool continuous = dimension.kind == DimensionKind::continuous;
    const double value = continuous ? 0.5 * (low + high) : low;
    const bool whole = layout_.displays(i) || (continuous && !has_radii);
    start_.push_back(whole ? Window{low, high} : Window{value, value, true});
    // Coarse points are means in the position only, and say little about any other continuum.
    needs_finest_ =
        needs_finest_ || (continuous && !dimension.position_axis && layout_.displays(i));
  }
  for (const Slice& slice : options_.slices) {
    const std::size_t dimension = sliceable(slice.dimension);
    start_[dimension] = dimensions_.window(dimension, slice.value);
  }
}

std::size_t Stage::sliceable(std::string_view name) const {
  const std::size_t dimension = dimensions_.find(name);
  if (layout_.displays(dimension)) {
    fail<UsageError>(
        "{} is displayed, so it cannot be sliced; leave it out of --axes, or use --where", name);
  }
  return dimension;
}

void Stage::prepare_for(std::size_t dimension, const Window& window) {
  const Dimension& known = dimensions_[dimension];
  if (known.kind == DimensionKind::continuous) {
    // A cut through coarse cells would hit or miss whole layers of them.
    const bool cuts = window.at_value
                          ? known.range.low < known.range.high
                          : window.low > known.range.low || window.high < known.range.high;
    if (cuts && !std::exchange(needs_finest_, true)) stream_.reset();
  } else if (const double length = window.high - window.low; length > lengths_[dimension]) {
    lengths_[dimension] = length * (1 + 1e-9);  // the same range elsewhere may round otherwise
    stream_.reset();
  }
}

void Stage::set_budget(std::uint64_t budget) {
  if (stream_) stream_->set_budget(budget);
  budget_ = budget;
}

Framing Stage::framing(bool all_round) const {
  std::vector<glm::dvec3> outline = styling_.outline;
  double radius = 0;
  for (const auto& style : styling_.layers) {
    if (style->format.sizing == Sizing::own) radius = std::max(radius, style->usual_radius);
  }
  for (std::size_t i = 0; radius > 0 && i < styling_.outline.size(); ++i) {
    for (int side = 0; side < 6; ++side) {
      outline.push_back(outline[i] + radius * direction_of(static_cast<Axis>(side)));
    }
  }
  if (layout_.flat) return {outline, eye_height_, layout_.up, options_.width, options_.height};
  return {outline, layout_.up, options_.width, options_.height, all_round};
}

Camera Stage::camera(const glm::dvec3& eye, const glm::dvec3& target, const glm::dvec3& up,
                     double fov) const {
  if (!layout_.flat) return Camera::looking(eye, target, up, fov, options_.width, options_.height);
  return flat_camera({target.x, target.y, eye_height_}, up,
                     glm::distance(eye, target) * std::tan(0.5 * fov), options_.width,
                     options_.height);
}

stream::Stream& Stage::stream() {
  if (stream_) return *stream_;
  stream::Settings settings;
  settings.mode = mode_;
  settings.budget = budget_;
  settings.policy.tolerance_px = kTolerance;
  settings.policy.detail = options_.detail;
  settings.policy.finest = options_.finest || needs_finest_;
  settings.policy.margin_px = 0.5 * look_.widest_point(options_.height);
  if (options_.level) settings.level = *options_.level - 1;
  // Twice the cores, so that slow storage does not leave them idle.
  settings.loader_threads =
      std::min(2 * (options_.threads != 0 ? options_.threads : available_threads()), 16U);
  slicer_.emplace(dimensions_, scene_.data(), lengths_);
  return stream_.emplace(styling_.layers, slicer_->lanes(), settings);
}

stream::Shot Stage::shot(const Camera& camera, const Position& position) {
  for (std::size_t i = 0; i < position.size(); ++i) prepare_for(i, position[i]);
  std::ignore = stream();
  stream::Shot shot{camera, slicer_->choose(position)};
  if (layout_.flat && layout_.axes[2]) {
    // A cut at a value takes in points as far off as they are wide, which is limited in pixels.
    const Window& window = position[*layout_.axes[2]];
    const double margin = look_.widest_point(options_.height) / camera.focal_length();
    const double a = eye_height_ - window.low * layout_.stretch.z;
    const double b = eye_height_ - window.high * layout_.stretch.z;
    shot.depths = {std::min(a, b) - margin, std::max(a, b) + margin};
  }
  return shot;
}

std::vector<Slab> Stage::slabs_at(const Position& position) const {
  std::vector<Slab> slabs;
  for (std::size_t i = 0; i < layout_.hidden.size(); ++i) {
    const auto [low, high] = dimensions_[layout_.hidden[i]].range;
    const Window& window = position[layout_.hidden[i]];
    const auto in_plane = [&](double value) {
      return static_cast<float>((value - low) * styling_.hidden_scales[i]);
    };
    const double margin = window.at_value ? 0.5 * kSlabShare * (high - low) : 1e-7 * (high - low);
    slabs.push_back({in_plane(window.low - margin), in_plane(window.high + margin), window.at_value,
                     in_plane(window.low)});
  }
  return slabs;
}

// From a coarse picture of the fullest slice as the default camera sees it, so that it is the same
// for every frame, path, level and budget.
double Stage::automatic_exposure() {
  stream::ValueReader reader;
  std::deque<PointBuffer> buffers;
  std::vector<DrawItem> items;
  for (std::size_t i = 0; i < styling_.layers.size(); ++i) {
    const stream::StyledLayer& style = *styling_.layers[i];
    const std::uint32_t fullest = fullest_slice(*style.layer);
    Position position = start_;
    for (std::size_t d = 0; d < position.size(); ++d) {
      const LayerDimension* own = dimensions_.in_layer(i, d);
      if (own == nullptr || own->of_slice.empty() || !position[d].at_value) continue;
      position[d] = {own->of_slice[fullest], own->of_slice[fullest], true};
    }
    const std::vector<std::uint32_t> slices = slices_at(dimensions_, i, position);
    const std::size_t most = std::max<std::size_t>(kNodesForExposure / styling_.layers.size(), 1);
    const auto stands_for = static_cast<float>((slices.size() + most - 1) / most);
    for (const store::Node& node : few_nodes(style, slices, most)) {
      items.push_back(
          {&buffers.emplace_back(stream::load_points(style, node, reader)), 0, stands_for});
    }
  }
  look_.slabs = slabs_at(start_);
  return exposure_for(renderer_->measure_light(framing(false).camera(0), look_, items));
}

void Stage::draw(const Camera& camera, const Position& position, std::span<const DrawItem> items,
                 std::span<std::uint8_t> pixels) {
  look_.slabs = slabs_at(position);
  renderer_->draw(camera, look_, items, pixels);
}

}  // namespace engine
}  // namespace lodestream
