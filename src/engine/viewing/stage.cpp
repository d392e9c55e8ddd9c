#include "engine/viewing/stage.hpp"

#include <algorithm>
#include <cmath>
#include <glm/geometric.hpp>

#include "base/bytes.hpp"
#include "base/fail.hpp"
#include "base/workers.hpp"
#include "engine/styling/authored.hpp"
#include "engine/styling/placing.hpp"
#include "engine/styling/restyling.hpp"
#include "engine/styling/windows.hpp"
#include "engine/viewing/exposure.hpp"

namespace lodestream {

std::uint64_t default_budget() {
  return lod::default_budget(available_memory());
}

namespace engine {
namespace {

// A coarse level is refined once its cells are this many pixels wide.
constexpr double kTolerance = 1.5;

render::Look look_for(const Styling& styling, const ViewOptions& options) {
  render::Look look{.spacing_unit = styling.spacing_unit,
                    .eye_dome_lighting = styling.eye_dome_lighting,
                    .background = options.background.value_or(std::array<std::uint8_t, 3>{}),
                    .alpha = !options.background};
  for (const auto& style : styling.layers) look.layers.push_back(style->look);
  look.layers.resize(look.layers.size() + styling.feeds.size());  // their buffers have their looks
  look.grade = styling.grade;
  return look;
}

// For a picture that is `factor` times as large.
render::Look enlarged(render::Look look, double factor) {
  look.supersample = static_cast<int>(std::ceil(factor));
  for (LayerLook& layer : look.layers) {
    if (layer.point_size) layer.point_size = std::max(1.0, *layer.point_size * factor);
    if (layer.line_width) *layer.line_width *= factor;
  }
  return look;
}

std::shared_ptr<render::Renderer> renderer_for(const ViewOptions& options) {
  if (options.device == Device::cpu) return render::make_cpu_renderer(options.threads);
  if (options.device == Device::gpu) return render::make_gpu_renderer(options.threads);
  return render::make_best_renderer(options.threads);
}

Scene visible_part(const Scene& scene, const ViewOptions& options) {
  const Scene::Data& whole = scene.data();
  const std::size_t sources = whole.source_count();
  if (options.layers.size() > sources) {
    fail<UsageError>("there are options for {} layers, but only {} sources", options.layers.size(),
                     sources);
  }
  auto part = std::make_shared<Scene::Data>();
  for (std::size_t i = 0; i < whole.layers.size(); ++i) {
    const Scene::Data::Origin origin = whole.origin(i);
    if (origin.source < options.layers.size() && !options.layers[origin.source].visible) continue;
    part->layers.push_back(whole.layers[i]);
    part->origins.push_back(origin);
  }
  std::ranges::copy_if(whole.authored, std::back_inserter(part->authored), [&](const auto& each) {
    return each.source >= options.layers.size() || options.layers[each.source].visible;
  });
  if (part->layers.empty() && part->authored.empty())
    fail("every layer is hidden; make one visible");
  return Scene(part);
}

bool has_dimension(const Scene& scene, std::string_view name) {
  for (const AuthoredScene* store : stores_of(scene.data())) {
    for (const Dimension& own : store->dimensions()) {
      if (same_name(own.name, name)) return true;
    }
  }
  return std::ranges::any_of(scene.data().layers, [&](const auto& layer) {
    return std::ranges::any_of(layer->schema().dimensions,
                               [&](const std::string& own) { return same_name(own, name); });
  });
}

}  // namespace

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
  constexpr double kNarrowest = 1e-9;
  if (!(pose.fov >= kNarrowest && pose.fov <= 180 - kNarrowest))
    return "its fov must be between 0 and 180 degrees";
  return nullptr;
}

Stage::Stage(const Scene& scene, const ViewOptions& options, lod::Mode mode, Monitor& monitor,
             std::function<void()> on_load, const Stage* before)
    : whole_scene_(scene),
      scene_(visible_part(scene, options)),
      options_(options),
      mode_(mode),
      budget_(options.budget ? *options.budget : default_budget()),
      dimensions_(scene_.data(), options.trail),
      layout_(dimensions_, scene_.data(), options),
      styling_(style_scene(scene_.data(), dimensions_, layout_, options, monitor)),
      look_(look_for(styling_, options)),
      renderer_(before != nullptr && before->options_.device == options.device &&
                        before->options_.threads == options.threads
                    ? before->renderer_
                    : renderer_for(options)),
      on_load_(std::move(on_load)),
      lengths_(dimensions_.all().size()) {
  std::uint32_t levels = 0;
  for (const LayerInfo& layer : scene_.layers()) levels = std::max(levels, layer.levels);
  if (options.level > levels) {
    monitor.warn(
        fmt::format("there is no level {}; showing the finest, {}", *options.level, levels));
  }
  eye_height_ = styling_.authored_box.max.z;
  if (!styling_.feeds.empty()) eye_height_ += styling_.authored_box.longest_side() + 1;
  if (look_.grade && look_.grade->backdrop) options_.background = look_.grade->backdrop;
  for (const auto& style : styling_.layers) {
    const double top = world_box(*style, style->axes[2].range).max.z + style->overhang;
    eye_height_ = std::max(eye_height_, top + styling_.spacing_unit);
  }
  for (std::size_t i = 0; i < styling_.layers.size(); ++i)
    sources_.push_back(scene_.data().origin(i).source);
  for (const Scene::Data::Authored& each : scene_.data().authored)
    sources_.insert(sources_.end(), each.layers.size(), each.source);
  for (const glm::dvec3& point : styling_.outline) outline_box_.add(point);
  choose_start();
  if (options.supersample > 1) {
    downsampler_.emplace(options.width, options.height, !options.background, options.supersample,
                         options.threads);
  }
  if (options.scale_bar || options.color_bar || options.time_stamp) {
    figure_.emplace(dimensions_, layout_, styling_, options_, monitor);
  }
}

void Stage::choose_start() {
  start_ = default_position(dimensions_, layout_, styling_, options_);
  for (std::size_t i = 0; i < dimensions_.all().size(); ++i) {
    const Dimension& dimension = dimensions_[i];
    const bool continuous = dimension.kind == DimensionKind::continuous;
    // Coarse points are means in the position only, and say little about any other continuum.
    needs_finest_ = needs_finest_ || (continuous && !dimension.position_axis &&
                                      layout_.displays(i) && dimensions_.is_native(i));
  }
  for (const Slice& slice : options_.slices) {
    // Hiding a layer does not make its slice a mistake.
    if (has_dimension(whole_scene_, slice.dimension) && !has_dimension(scene_, slice.dimension))
      continue;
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
      if (cuts && dimensions_.is_native(i) && !std::exchange(needs_finest_, true)) restart();
    } else if (const double length = window.high - window.low; length > lengths_[i]) {
      lengths_[i] = length * (1 + 1e-9);  // the same range elsewhere may round otherwise
      restart();
    }
  }
}

void Stage::set_budget(std::uint64_t budget) {
  if (stream_) stream_->set_budget(budget);
  budget_ = budget;
}

void Stage::restart() {
  if (stream_ && mode_ == lod::Mode::viewer) heritage_ = stream_->bequeath();
  stream_.reset();
}

void Stage::release() {
  stream_.reset();
  heritage_.clear();
}

// A quarter of what has fitted is left for the renderer to work in.
bool Stage::lower_budget(std::uint64_t fitted) {
  const std::uint64_t before = std::exchange(budget_, std::min(budget_, fitted) / 4 * 3);
  const std::vector<double> lengths = lengths_;
  try {
    std::ignore = stream();
    return budget_ < before;
  } catch (const Error&) {
    budget_ = before;
    lengths_ = lengths;
    return false;
  }
}

void Stage::recover(const DeviceFault& fault, bool may_reopen) {
  const std::uint64_t fitted = device_memory()->allocated();
  release();
  if (fault.cause == DeviceFault::Cause::full) {
    if (lower_budget(fitted)) return;
  } else if (may_reopen) {
    renderer_ = renderer_for(options_);
    return;
  }
  if (options_.device == Device::gpu) throw fault;
  release();
  renderer_ = render::make_cpu_renderer(options_.threads);
}

void Stage::succeed(Stage& old) {
  old.restart();
  release();
  const auto styled = [](const Stage& stage, std::size_t layer) {
    return Styled{*stage.styling_.layers[layer], stage.options_, stage.sources_[layer]};
  };
  // Buffers of tracks hold the index and the range of their time.
  const auto extent = [](const Dimension& d) {
    return std::tie(d.name, d.range.low, d.range.high, d.trail);
  };
  const bool same_memory = device_memory() == old.device_memory();
  if (same_memory &&
      std::ranges::equal(dimensions_.all(), old.dimensions_.all(), {}, extent, extent)) {
    heritage_.resize(styling_.layers.size());
  }
  for (std::size_t layer = 0; layer < heritage_.size(); ++layer) {
    for (std::size_t before = 0; before < old.heritage_.size(); ++before) {
      if (same_buffers(styled(old, before), styled(*this, layer)))
        heritage_[layer].merge(old.heritage_[before]);
    }
  }
  old.release();
}

void Stage::adjust(const ViewOptions& options) {
  const std::optional<Color> background =
      styling_.feeds.empty() ? options.background : options_.background;
  options_ = options;
  options_.background = background;
  if (styling_.feeds.empty()) look_.background = background.value_or(Color{});
  for (std::size_t i = 0; i < styling_.layers.size(); ++i) {
    const ViewOptions own = with_own(options, options_of(options, sources_[i]));
    LayerLook& look = look_.layers[i];
    look.opacity = own.opacity;
    look.exposure = own.exposure;
    look.absorption = own.absorption;
    look.point_size = own.point_size;
    look.line_width = own.line_width;
  }
  if (!stream_) return;
  stream_->set_policy(policy());
  lock_levels(*stream_);
}

Framing Stage::framing(bool all_round, int width, int height) const {
  if (styling_.opening) {
    return {*styling_.opening, styling_.authored_box,
            layout_.flat ? std::optional(eye_height_) : std::nullopt, width, height};
  }
  constexpr double kOctahedronOfBall = 1.74;
  double radius = 0;
  for (const auto& style : styling_.layers) {
    if (style->format.sizing == Sizing::own || style->format.sizing == Sizing::sparse)
      radius = std::max(radius, kOctahedronOfBall * style->usual_radius * size_factor(*style));
    if (style->layer->schema().kind == ElementKind::splats)
      radius = std::max(radius, style->overhang);
  }
  const Subject subject{styling_.outline, radius};
  if (layout_.flat) return {subject, eye_height_, layout_.up, width, height};
  return {subject, layout_.up, width, height, all_round};
}

Camera Stage::camera(const glm::dvec3& eye, const glm::dvec3& target, const glm::dvec3& up,
                     double fov, bool orthographic) const {
  const double half_height = glm::distance(eye, target) * std::tan(0.5 * fov);
  if (layout_.flat) {
    return flat_camera({target.x, target.y, eye_height_}, up, half_height, options_.width,
                       options_.height);
  }
  Camera camera = Camera::looking(eye, target, up, fov, options_.width, options_.height);
  if (orthographic) {
    // The eye stands back from the whole scene, so that zooming in cuts nothing off.
    const double back = glm::dot(target - outline_box_.centre(), camera.forward) +
                        glm::length(outline_box_.extent()) + glm::distance(eye, target);
    camera.eye = target - back * camera.forward;
    camera.half_height = half_height;
    camera.near_plane = 0;
  }
  return camera;
}

lod::Settings Stage::policy() const {
  return {.tolerance_px = kTolerance,
          .detail = options_.detail,
          .finest = options_.finest || needs_finest_,
          .margin_px = 0.5 * look_.widest_point(options_.height)};
}

void Stage::lock_levels(stream::Stream& stream) const {
  for (std::uint32_t i = 0; i < sources_.size(); ++i) {
    const auto own = options_of(options_, sources_[i]).level;
    const auto level = own ? own : options_.level;
    stream.lock(i, level ? std::optional(*level - 1) : std::nullopt);
  }
}

stream::Stream& Stage::stream() {
  if (stream_) return *stream_;
  stream::Settings settings;
  settings.mode = mode_;
  settings.budget = budget_;
  settings.policy = policy();
  settings.on_load = on_load_;
  settings.memory = device_memory();
  // Twice the cores, so that slow storage does not leave them idle.
  settings.loader_threads =
      std::min(2 * (options_.threads != 0 ? options_.threads : available_threads()), 16U);
  settings.feeds = styling_.feeds;
  settings.window_lengths = lengths_;
  slicer_.emplace(dimensions_, scene_.data(), lengths_);
  try {
    stream_.emplace(styling_.layers, slicer_->lanes(), settings);
  } catch (const Error&) {
    std::ranges::fill(lengths_, 0);  // narrower windows may yet fit
    throw;
  }
  lock_levels(*stream_);
  stream_->inherit(std::exchange(heritage_, {}));
  return *stream_;
}

stream::Shot Stage::shot(const Camera& camera, const Position& position) {
  prepare_for(position);
  std::ignore = stream();
  stream::Shot shot{camera, slicer_->choose(position)};
  if (!styling_.feeds.empty()) {
    for (const Window& window : position) shot.slice.push_back({window.low, window.high});
  } else if (layout_.flat && layout_.axes[2]) {
    // A cut at a value takes in points as far off as they are wide, which is limited in pixels.
    const Window& window = position[*layout_.axes[2]];
    const double margin = look_.widest_point(options_.height) / camera.focal_length();
    shot.depths = {shot.depths.high, -shot.depths.high};
    for (const auto& style : styling_.layers) {
      const Box box = world_box(*style, {window.low, window.high});
      shot.depths = {std::min(shot.depths.low, eye_height_ - box.max.z - margin),
                     std::max(shot.depths.high, eye_height_ - box.min.z + margin)};
    }
  }
  return shot;
}

std::uint64_t Stage::shared_bytes() const {
  std::uint64_t bytes = 0;
  for (const auto& style : styling_.layers) bytes += style->shared_bytes;
  return bytes;
}

void Stage::expose(const Position& position, std::function<void(std::uint64_t)> make_room) {
  if (std::ranges::none_of(look_.layers, &LayerLook::glows)) return;
  const Room room{budget_ - std::min(budget_, shared_bytes()), std::move(make_room)};
  look_.glow_exposure = automatic_exposure(dimensions_, layout_, styling_, position,
                                           framing(false).camera(0), look_, *renderer_, room);
}

const render::Look& Stage::look_at(const Position& position) {
  set_cuts(styling_, position, look_);
  return look_;
}

void Stage::draw(const Camera& camera, const Position& position, std::span<const DrawItem> items,
                 std::span<std::uint8_t> pixels, double scale) {
  start_drawing(camera, position, items, scale)(pixels);
}

render::Developing Stage::start_drawing(const Camera& camera, const Position& position,
                                        std::span<const DrawItem> items, double scale) {
  set_cuts(styling_, position, look_);
  const bool whole =
      scale == 1 && camera.width == options_.width && camera.height == options_.height;
  const bool reduces = whole && downsampler_;
  Camera drawn = camera;
  if (reduces) {
    drawn.width *= options_.supersample;
    drawn.height *= options_.supersample;
    scale = options_.supersample;
  }
  return [this, camera, position, whole, reduces,
          develop = renderer_->start(drawn, whole && !reduces ? look_ : enlarged(look_, scale),
                                     items)](std::span<std::uint8_t> pixels) {
    develop(reduces ? downsampler_->source() : pixels);
    if (reduces) downsampler_->reduce(pixels);
    if (whole && figure_) figure_->draw(camera, position, pixels);
  };
}

void Stage::skip(const Camera& camera) {
  if (figure_) figure_->follow(camera);
}

}  // namespace engine
}  // namespace lodestream
