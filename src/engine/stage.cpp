#include "engine/stage.hpp"

#include <algorithm>
#include <cmath>
#include <glm/geometric.hpp>

#include "base/bytes.hpp"
#include "base/fail.hpp"
#include "base/workers.hpp"
#include "engine/exposure.hpp"
#include "engine/windows.hpp"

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

render::Look look_for(const Styling& styling, const ViewOptions& options) {
  render::Look look{.spacing_unit = styling.spacing_unit,
                    .eye_dome_lighting = options.eye_dome_lighting,
                    .background = options.background.value_or(std::array<std::uint8_t, 3>{}),
                    .alpha = !options.background};
  for (const auto& style : styling.layers) look.layers.push_back(style->look);
  return look;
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
  require(options.line_width.value_or(1) > 0 && options.line_width.value_or(1) <= kWidestPoint,
          "--line-width must be auto, or above 0 and up to 256 pixels");
  require(options.trail.value_or(0) >= 0, "--trail must be 0 or more");
  require(options.opacity >= 0 && options.opacity <= 1, "--opacity must be from 0 to 1");
  require(options.absorption >= 0 && options.absorption < 1e9, "--absorption must be 0 or more");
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
      dimensions_(scene.data(), options.trail),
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
  eye_height_ = -std::numeric_limits<double>::infinity();
  for (const auto& style : styling_.layers) {
    const auto& [channel, range, of_slice, stretch] = style->axes[2];
    const double top = std::max(range.low * stretch, range.high * stretch) + style->overhang;
    eye_height_ = std::max(eye_height_, top + styling_.spacing_unit);
  }
  choose_start();
}

void Stage::choose_start() {
  start_ = default_position(dimensions_, layout_, styling_, options_);
  for (std::size_t i = 0; i < dimensions_.all().size(); ++i) {
    const Dimension& dimension = dimensions_[i];
    const bool continuous = dimension.kind == DimensionKind::continuous;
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
        "{} is displayed, so it cannot be sliced or played; display the others, as with --axes x,y",
        name);
  }
  return dimension;
}

void Stage::prepare_for(const Position& position) {
  for (std::size_t i = 0; i < position.size(); ++i) {
    const Window& window = position[i];
    const auto [low, high] = dimensions_[i].range;
    if (dimensions_[i].kind == DimensionKind::continuous) {
      // A cut through coarse cells would hit or miss whole layers of them.
      const bool cuts = window.at_value ? low < high : window.low > low || window.high < high;
      if (cuts && !std::exchange(needs_finest_, true)) stream_.reset();
    } else if (const double length = window.high - window.low; length > lengths_[i]) {
      lengths_[i] = length * (1 + 1e-9);  // the same range elsewhere may round otherwise
      stream_.reset();
    }
  }
}

void Stage::set_budget(std::uint64_t budget) {
  if (stream_) stream_->set_budget(budget);
  budget_ = budget;
}

Framing Stage::framing(bool all_round) const {
  std::vector<glm::dvec3> outline = styling_.outline;
  constexpr double kOctahedronOfBall = 1.74;
  double radius = 0;
  for (const auto& style : styling_.layers) {
    if (style->format.sizing == Sizing::own)
      radius = std::max(radius, kOctahedronOfBall * style->usual_radius);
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
  prepare_for(position);
  std::ignore = stream();
  stream::Shot shot{camera, slicer_->choose(position)};
  if (layout_.flat && layout_.axes[2]) {
    // A cut at a value takes in points as far off as they are wide, which is limited in pixels.
    const Window& window = position[*layout_.axes[2]];
    const double margin = look_.widest_point(options_.height) / camera.focal_length();
    shot.depths = {shot.depths.high, -shot.depths.high};
    for (const auto& style : styling_.layers) {
      for (const double end : {window.low, window.high}) {
        const double depth = eye_height_ - end * style->axes[2].stretch;
        shot.depths = {std::min(shot.depths.low, depth - margin),
                       std::max(shot.depths.high, depth + margin)};
      }
    }
  }
  return shot;
}

void Stage::expose(const Position& position) {
  if (std::ranges::none_of(look_.layers, &LayerLook::glows)) return;
  look_.glow_exposure = automatic_exposure(dimensions_, layout_, styling_, position,
                                           framing(false).camera(0), look_, *renderer_);
}

void Stage::draw(const Camera& camera, const Position& position, std::span<const DrawItem> items,
                 std::span<std::uint8_t> pixels) {
  set_cuts(styling_, position, look_);
  renderer_->draw(camera, look_, items, pixels);
}

}  // namespace engine
}  // namespace lodestream
